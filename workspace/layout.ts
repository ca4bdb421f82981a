import { rm } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import { systemCode } from '../schema/basics/errors.ts';
import { runProgram } from './process/program.ts';

const SYSTEM = { env: { PATH: '/usr/bin:/bin' } };

/** Where things are in the data directory. Names in these paths are ids and hashes, never anyone's input. */
export class Layout {
  readonly root: string;

  constructor(dataDir: string) {
    this.root = resolve(dataDir);
  }

  get hubs(): string {
    return join(this.root, 'hubs');
  }

  /** Where an import builds hubs. It is among them, so that moving one into place never crosses a file system. */
  get incoming(): string {
    return join(this.hubs, 'incoming');
  }

  get mirrors(): string {
    return join(this.root, 'mirrors');
  }

  /** Holds a folder for each life of a worker, so that no two holders of a lease ever share a worktree. */
  get work(): string {
    return join(this.root, 'work');
  }

  hub(key: string): string {
    return join(this.hubs, `${key}.git`);
  }

  mirror(key: string): string {
    return join(this.mirrors, `${key}.git`);
  }

  /** The only way in which Muster deletes a folder. Once `giveUp` aborts, what remains is left where it is. */
  async remove(path: string, giveUp?: AbortSignal): Promise<void> {
    if (!resolve(path).startsWith(this.root + sep))
      throw new Error(`Refusing to delete ${path}: it is outside ${this.root}`);
    if (giveUp?.aborted || (await removeByProgram(path, giveUp)) || giveUp?.aborted) return;
    const options = { recursive: true, force: true, maxRetries: 3 };
    try {
      await rm(path, options);
    } catch (error) {
      // Some tools, such as Go's, leave folders that even their owner may not write to.
      if (systemCode(error) !== 'EACCES') throw error;
      await runProgram('chmod', ['-R', 'u+rwX', path], SYSTEM);
      await rm(path, options);
    }
  }
}

/**
 * Node's `rm` queues every file on its four threads at once, and all other agents' reads and writes wait behind them.
 * So it gets only what the program has left, and names the cause.
 */
async function removeByProgram(path: string, signal?: AbortSignal): Promise<boolean> {
  try {
    return (await runProgram('rm', ['-rf', resolve(path)], { ...SYSTEM, signal })).exitCode === 0;
  } catch (error) {
    if (!signal?.aborted && systemCode(error) === undefined) throw error;
    return false;
  }
}
