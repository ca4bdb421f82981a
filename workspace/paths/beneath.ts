import { closeSync, constants, mkdirSync, openSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { systemCode } from '../../schema/basics/errors.ts';
import { isWithin } from './confine.ts';

const { O_APPEND, O_CREAT, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_TRUNC, O_WRONLY } = constants;

const FLAGS = {
  read: O_RDONLY,
  replace: O_WRONLY | O_CREAT | O_TRUNC,
  append: O_WRONLY | O_CREAT | O_APPEND,
};

export interface Opening {
  /** `replace` and `append` make the file and its folders if need be. */
  to: keyof typeof FLAGS;
  mode?: number;
}

/**
 * Opens a path under `root` and follows no link on the way, not even one that a running command puts there after
 * the path was checked. A link fails with ELOOP or ENOTDIR. A pipe does not block.
 *
 * Node has no `openat`, but on Linux a path through /proc/self/fd starts from an open folder just the same. Other
 * systems have no sandbox, and so no boundary that a link could cross.
 */
export async function withFileBeneath<T>(
  root: string,
  path: string,
  { to, mode }: Opening,
  use: (file: FileHandle) => Promise<T>,
): Promise<T> {
  if (!isWithin(root, join(path))) throw new Error(`${path} is not under ${root}`);
  const names = relative(root, path).split(sep);
  const last = names.pop() || '.';
  const folders: number[] = [];
  let file: FileHandle;
  try {
    let folder = root;
    // A trip to a thread and back would cost more than each of these calls.
    for (const name of names) {
      folder = `${folder}/${name}`;
      if (FLAGS[to] & O_CREAT) makeFolder(folder);
      folders.push(openSync(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
      if (process.platform === 'linux') folder = `/proc/self/fd/${folders.at(-1)}`;
    }
    file = await open(`${folder}/${last}`, FLAGS[to] | O_NOFOLLOW | O_NONBLOCK, mode);
  } finally {
    for (const descriptor of folders) closeSync(descriptor);
  }
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

function makeFolder(path: string): void {
  try {
    mkdirSync(path);
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
  }
}
