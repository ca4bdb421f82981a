import { withAttributesOf } from '../git/attributes.ts';
import { configEnv, type Git, GitError } from '../git/git.ts';
import { commitObject } from '../git/git-object.ts';
import type { TeamObjects } from './team-objects.ts';

export interface Merged {
  /** Where there are conflicts, it holds their markers. */
  tree: string;
  conflicts: string[];
}

/**
 * A three-way merge of trees, on the base that Muster recorded. Left to find the base itself, git would lose it
 * with each squash, and silently undo a later deletion. Git before 2.40 cannot be told a base, so it is given two
 * made-up commits on top of one.
 */
export async function mergeTrees(objects: TeamObjects, base: string, ours: string, theirs: string): Promise<Merged> {
  if (base === ours || ours === theirs) return { tree: theirs, conflicts: [] };
  if (base === theirs) return { tree: ours, conflicts: [] };
  const { objectFormat, repo } = objects;
  const root = commitObject(objectFormat, base, [], 'base');
  const [left, right] = [
    commitObject(objectFormat, ours, [root.id], 'ours'),
    commitObject(objectFormat, theirs, [root.id], 'theirs'),
  ];
  await objects.add([root, left, right]);
  return mergeCommits(repo.git, left.id, right.id);
}

/** As in `git merge`, the attributes that count are those of `ours`. */
export async function mergeCommits(git: Git, ours: string, theirs: string): Promise<Merged> {
  const args = [
    'merge-tree',
    '--write-tree',
    '--allow-unrelated-histories',
    '--name-only',
    '--no-messages',
    '-z',
    ours,
    theirs,
  ];
  // An LFS file conflicts as the binary file that it is. Markers in its pointer would be taken for its content.
  const lfs = configEnv([['merge.lfs.driver', 'false']]);
  const result = await withAttributesOf(git, ours, ({ cwd, env }) =>
    git.attempt(args, { cwd, env: { ...env, ...lfs } }),
  );
  const [tree, ...paths] = result.stdout.toString().split('\0');
  if (!tree || (result.exitCode !== 0 && result.exitCode !== 1)) throw new GitError(args, result);
  const conflicts = paths.filter(Boolean);
  // Git can report a conflict, such as a split directory, that belongs to no one file.
  return { tree, conflicts: result.exitCode === 1 && conflicts.length === 0 ? ['.'] : conflicts };
}

const ANY_MARKER = '^(<{7,}|>{7,})( |\r?$)';
/** Muster's merges label each side with a commit's full name. `conflict-marker-size` can give them any length. */
const OWN_MARKER = '^(<+|>+) [0-9a-f]{40}';

/**
 * The files that have more conflict markers in `tree` than in `before`; a file may hold some by rights. Any marker
 * counts in the files that had `conflicts`, and Muster's own count everywhere, since such a file may have been moved.
 */
export async function pathsWithNewMarkers(
  git: Git,
  before: string,
  tree: string,
  conflicts: string[],
): Promise<string[]> {
  if (conflicts.length === 0) return [];
  const gained = async (marker: string): Promise<string[]> => {
    const [old, now] = await Promise.all([countLines(git, before, marker), countLines(git, tree, marker)]);
    return [...now].filter(([path, count]) => count > (old.get(path) ?? 0)).map(([path]) => path);
  };
  const inPlace = (await gained(ANY_MARKER)).filter((path) => conflicts.includes(path));
  return [...new Set([...inPlace, ...(await gained(OWN_MARKER))])];
}

async function countLines(git: Git, tree: string, pattern: string): Promise<Map<string, number>> {
  const rows = (await git.grep(['--count', '-z', '-E', pattern, tree, '--'])).matchAll(/[0-9a-f]+:([^\0]+)\0(\d+)\n/g);
  return new Map([...rows].map(([, path = '', count]) => [path, Number(count)]));
}
