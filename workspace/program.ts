import { type ChildProcess, fork } from 'node:child_process';
import type { LaunchAnswer, LaunchRequest } from './launcher.ts';
import { type ProgramOptions, type ProgramResult, spawnProgram } from './spawn.ts';

export type { Environment, ProgramOptions, ProgramResult } from './spawn.ts';

export type RunProgram = (program: string, args: string[], options: ProgramOptions) => Promise<ProgramResult>;

class Launcher {
  readonly #waiting = new Map<number, (answer: LaunchAnswer) => void>();
  #process: ChildProcess | null = null;
  #lastId = 0;

  async run(program: string, args: string[], { signal, ...options }: ProgramOptions): Promise<ProgramResult> {
    signal?.throwIfAborted();
    const id = ++this.#lastId;
    const abort = (): void => this.#send({ id, abort: true });
    signal?.addEventListener('abort', abort);
    const answer = await new Promise<LaunchAnswer>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#send({ id, program, args, options });
    });
    this.#waiting.delete(id);
    signal?.removeEventListener('abort', abort);
    if ('result' in answer) return answer.result;
    signal?.throwIfAborted();
    throw Object.assign(new Error(answer.error.message), { code: answer.error.code });
  }

  #send(request: LaunchRequest): void {
    this.start().send(request);
  }

  /** If it dies, what it was running fails as in any passing outage, and the next program starts another. */
  start(): ChildProcess {
    if (this.#process) return this.#process;
    const child = fork(new URL('launcher.js', import.meta.url), {
      env: {},
      cwd: '/',
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const onLoss = (): void => {
      if (this.#process !== child) return;
      this.#process = null;
      const error = { message: 'The process that starts programs for Muster ended.', code: 'ECONNRESET' };
      for (const [id, resolve] of this.#waiting) resolve({ id, error });
    };
    child.on('message', (answer: LaunchAnswer) => this.#waiting.get(answer.id)?.(answer));
    this.#process = child.on('error', onLoss).on('exit', onLoss);
    return child;
  }
}

let launcher: Launcher | null = null;

/**
 * From now on, has a small process start programs on this one's behalf. Forking copies the parent's page tables:
 * with the embedded database in memory, each git call would block the event loop for 15 ms, and not 2.
 */
export function useLauncher(): void {
  launcher ??= new Launcher();
  launcher.start();
}

/** Runs one of Muster's own helpers, such as git or ripgrep, to its end. Agents' commands go through `runCommand`. */
export function runProgram(program: string, args: string[], options: ProgramOptions): Promise<ProgramResult> {
  return launcher ? launcher.run(program, args, options) : spawnProgram(program, args, options);
}
