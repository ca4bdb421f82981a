import type { Git } from './git.ts';

export async function blobSizes(git: Git, ids: string[]): Promise<Map<string, number>> {
  if (ids.length === 0) return new Map();
  const sizes = await git.run(['cat-file', '--batch-check=%(objectsize)'], { stdin: ids });
  return new Map(sizes.split('\n').map((size, index) => [ids[index] ?? '', Number(size)]));
}

/** The contents by id. The caller keeps large ones out. */
export async function readBlobs(git: Git, ids: string[]): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  if (ids.length === 0) return blobs;
  const output = await git.bytes(['cat-file', '--batch=%(objectsize)'], { stdin: ids });
  let at = 0;
  for (const id of ids) {
    const start = output.indexOf('\n', at) + 1;
    const end = start + Number(output.toString('latin1', at, start));
    blobs.set(id, output.subarray(start, end));
    at = end + 1;
  }
  return blobs;
}
