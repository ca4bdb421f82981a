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

export interface PathChange {
  path: string;
  isAdded: boolean;
  isDeleted: boolean;
}

/** Reads no file's content. Null when the repository lacks one of the trees. */
export async function pathChanges(git: Git, before: string, after: string): Promise<PathChange[] | null> {
  const listed = before === after ? '' : await git.ask(['diff-tree', '-r', '-z', '--name-status', before, after]);
  if (listed === null) return null;
  return [...listed.matchAll(/(\w)\0([^\0]+)/g)].map(([, status, path = '']) => ({
    path,
    isAdded: status === 'A',
    isDeleted: status === 'D',
  }));
}
