// What the user's clone has beside its files: tags, branches, remotes and submodules. It is stored as one commit, with
// a JSON file as its content and every commit that it names in its history. So it needs one ref however many tags
// there are, and it is mirrored, kept and exported like any other commit.
import type { Git } from './git.ts';
import { commitObject, type GitObject, gitObject, MODES, treeObject } from './git-object.ts';

export interface RepositoryInfo {
  /** Addresses by name, with no credentials. */
  remotes: Record<string, string>;
  refs: Record<string, string>;
  symbolicRefs: Record<string, string>;
  /** The annotated tags, which no commit can lead to, as a pack in base64. */
  tagPack: string | null;
}

export interface CloneInfo {
  repository: RepositoryInfo;
  /** By `submoduleKey`. One that could not be had is not here. */
  submodules: Record<string, RepositoryInfo>;
}

export const NO_CLONE_INFO: CloneInfo = {
  repository: { remotes: {}, refs: {}, symbolicRefs: {}, tagPack: null },
  submodules: {},
};

const FILE = 'clone.json';

export async function readCloneInfo(git: Git, commit: string | undefined): Promise<CloneInfo> {
  return commit ? JSON.parse(await git.run(['cat-file', 'blob', `${commit}:${FILE}`])) : NO_CLONE_INFO;
}

/** The commit comes last. Its first parent is `tip`, the source's commit that `info` was gathered for. */
export async function cloneInfoObjects(
  git: Git,
  format: string,
  info: CloneInfo,
  tip: string,
  named: string[],
): Promise<[GitObject, GitObject, GitObject]> {
  const blob = gitObject(format, 'blob', Buffer.from(JSON.stringify(info)));
  const tree = treeObject(format, new Map([[FILE, { mode: MODES.file, id: blob.id }]]));
  const parents = [tip, ...(await outermost(git, named, tip))];
  return [blob, tree, commitObject(format, tree.id, parents, 'Tags, branches, remotes and submodules')];
}

/** The fewest commits that, with `tip`, lead to all that `named` does. */
async function outermost(git: Git, named: string[], tip: string): Promise<string[]> {
  if (named.every((id) => id === tip)) return [];
  const rows = await git.run(['rev-list', '--children', '--stdin'], { stdin: [...named, `^${tip}`] });
  return rows.match(/^\w+$/gm) ?? [];
}
