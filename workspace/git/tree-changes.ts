import type { Git } from './git.ts';

/** One file that differs between two trees. A move is a deletion and an addition. */
export interface FileChange {
  path: string;
  /** The file's blob on each side. Null where it is missing, or is a submodule. */
  before: string | null;
  after: string | null;
  isBinary: boolean;
}

export async function listChanges(git: Git, before: string, after: string): Promise<FileChange[]> {
  // Each file has two raw fields, and after all of those one with its counts.
  const fields = await git.list(['diff-tree', '-r', '-z', '--no-renames', '--raw', '--numstat', before, after]);
  const count = fields.length / 3;
  return Array.from({ length: count }, (_, index) => {
    const [oldMode, newMode, oldId, newId] = (fields[2 * index] ?? '').slice(1).split(' ');
    const blob = (mode = '', id = ''): string | null => (/^1[02]/.test(mode) ? id : null);
    return {
      path: fields[2 * index + 1] ?? '',
      before: blob(oldMode, oldId),
      after: blob(newMode, newId),
      isBinary: fields[2 * count + index]?.startsWith('-\t') ?? false,
    };
  });
}

export async function blobSizes(git: Git, ids: string[]): Promise<Map<string, number>> {
  if (ids.length === 0) return new Map();
  const sizes = await git.run(['cat-file', '--batch-check=%(objectsize)'], { stdin: `${ids.join('\n')}\n` });
  return new Map(sizes.split('\n').map((size, index) => [ids[index] ?? '', Number(size)]));
}

/** The blobs as text, by id. The caller keeps large ones out. */
export async function readBlobs(git: Git, ids: string[]): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  if (ids.length === 0) return texts;
  const bytes = await git.bytes(['cat-file', '--batch=%(objectsize)'], { stdin: `${ids.join('\n')}\n` });
  let at = 0;
  for (const id of ids) {
    const start = bytes.indexOf('\n', at) + 1;
    const end = start + Number(bytes.toString('latin1', at, start));
    texts.set(id, bytes.toString('utf8', start, end));
    at = end + 1;
  }
  return texts;
}
