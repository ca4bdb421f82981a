// Finds Git LFS pointers among git's objects. None of this needs git-lfs.
import { ATTRIBUTE_FILES, withAttributesOf } from '../git/attributes.ts';
import { readBlobs } from '../git/blobs.ts';
import type { Git } from '../git/git.ts';

const POINTER =
  /^version https:\/\/(?:git-lfs|hawser)\.github\.com\/spec\/v1\r?\n(?:ext-.*\r?\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d+/;
/** By git-lfs's specification, a pointer is smaller than this. */
const POINTER_BYTES = 1024;
const BLOBS_PER_READ = 20_000;

export interface LfsFile {
  path: string;
  oid: string;
}

export const oidsOf = (files: LfsFile[]): Set<string> => new Set(files.map(({ oid }) => oid));

/** The LFS object that each of these git objects points to, for those that are pointers. */
async function readPointers(git: Git, ids: string[]): Promise<Map<string, string>> {
  const pointers = new Map<string, string>();
  if (ids.length === 0) return pointers;
  const listing = await git.run(['cat-file', '--batch-check'], { stdin: [...new Set(ids)] });
  const small = [...listing.matchAll(/^(\w+) blob (\d+)$/gm)].flatMap(([, id = '', size]) =>
    Number(size) < POINTER_BYTES ? [id] : [],
  );
  while (small.length > 0) {
    for (const [id, bytes] of await readBlobs(git, small.splice(0, BLOBS_PER_READ))) {
      const [, oid] = POINTER.exec(bytes.toString()) ?? [];
      if (oid) pointers.set(id, oid);
    }
  }
  return pointers;
}

/** Whether any attributes of a tree or commit send files through Git LFS. */
export async function usesLfs(git: Git, tree: string): Promise<boolean> {
  return (
    (await git.ask(['grep', '--quiet', '-E', '^[^#]*[[:space:]]filter=lfs', tree, '--', ATTRIBUTE_FILES])) !== null
  );
}

/** The files that a checkout of a tree or commit needs LFS objects for. */
export async function lfsFilesIn(git: Git, tree: string): Promise<LfsFile[]> {
  if (!(await usesLfs(git, tree))) return [];
  const rows = await withAttributesOf(git, tree, async (options) => {
    await git.run(['read-tree', tree], options);
    return git.list(['ls-files', '-z', '--stage', '--', ':(attr:filter=lfs)'], options);
  });
  const files = rows.map((row) => ({ id: row.split(' ')[1] ?? '', path: row.slice(row.indexOf('\t') + 1) }));
  const pointers = await readPointers(
    git,
    files.map(({ id }) => id),
  );
  return files.flatMap(({ id, path }) => {
    const oid = pointers.get(id);
    return oid ? [{ path, oid }] : [];
  });
}

/** The LFS objects of the files that are new or changed in the tree `to`. */
export async function oidsAdded(git: Git, from: string, to: string): Promise<Set<string>> {
  const rows = await git.run(['diff-tree', '-r', '--diff-filter=d', from, to]);
  return new Set((await readPointers(git, rows.match(/(?<=^:\d+ \d+ \w+ )\w+/gm) ?? [])).values());
}

/** The LFS objects in the history of `commit`, back to the commits `known`. */
export async function oidsSince(git: Git, commit: string, known: string[]): Promise<Set<string>> {
  const stdin = [commit, ...known.map((id) => `^${id}`)];
  const ids = await git.lines(['rev-list', '--objects', '--no-object-names', '--ignore-missing', '--stdin'], { stdin });
  return new Set((await readPointers(git, ids)).values());
}

/** The LFS objects that anything in a repository points to. */
export async function allOids(git: Git): Promise<Set<string>> {
  const ids = await git.lines(['cat-file', '--batch-all-objects', '--unordered', '--batch-check=%(objectname)']);
  return new Set((await readPointers(git, ids)).values());
}
