import { spawnSync } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from '../../schema/basics/errors.ts';

const BSD_O_EXLOCK = 0x20;

export class DirectoryLocked extends Error {
  constructor(directory: string) {
    super(`Another Muster daemon holds ${directory}. Use that one, or set MUSTER_DATA_DIR to another directory.`);
  }
}

/**
 * Takes the kernel's lock on a directory, and returns the function that gives it up. The lock belongs to an open
 * file, so it ends with its owner, however the owner ends.
 */
export function lockDirectory(directory: string): () => void {
  const path = join(directory, 'lock');
  const file = process.platform === 'linux' ? lockOnLinux(path) : lockOnBsd(path);
  if (file === null) throw new DirectoryLocked(directory);
  return () => closeSync(file);
}

/** Node has no flock(2). The `flock` program locks a descriptor that it inherits, and the lock outlives it. */
function lockOnLinux(path: string): number | null {
  const file = openSync(path, 'a', 0o600);
  const { status, error, stderr } = spawnSync('flock', ['-n', '3'], {
    stdio: ['ignore', 'ignore', 'pipe', file],
    env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
  });
  if (status === 0) return file;
  closeSync(file);
  if (status === 1 && stderr.length === 0) return null;
  throw new Error(`Could not lock ${path} with flock (from util-linux): ${error?.message ?? stderr}`);
}

function lockOnBsd(path: string): number | null {
  try {
    return openSync(path, constants.O_CREAT | constants.O_RDWR | constants.O_NONBLOCK | BSD_O_EXLOCK, 0o600);
  } catch (error) {
    if (systemCode(error) === 'EAGAIN') return null;
    throw error;
  }
}
