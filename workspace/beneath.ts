import { constants } from 'node:fs';
import { type FileHandle, mkdir, open } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { systemCode } from '../schema/errors.ts';
import { isWithin } from './paths.ts';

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
  const opened: FileHandle[] = [];
  const enter = async (folder: string): Promise<string> => {
    const handle = await open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    opened.push(handle);
    return process.platform === 'linux' ? `/proc/self/fd/${handle.fd}` : folder;
  };
  try {
    let folder = root;
    for (const name of names) {
      if (FLAGS[to] & O_CREAT) await mkdir(`${folder}/${name}`).catch(ignoreExisting);
      folder = await enter(`${folder}/${name}`);
    }
    const file = await open(`${folder}/${last}`, FLAGS[to] | O_NOFOLLOW | O_NONBLOCK, mode);
    opened.push(file);
    return await use(file);
  } finally {
    await Promise.all(opened.map((handle) => handle.close()));
  }
}

function ignoreExisting(error: unknown): void {
  if (systemCode(error) !== 'EEXIST') throw error;
}
