// Git sees nothing inside a submodule's folder, so work done there would vanish. A checkpoint therefore saves such a
// folder as plain files for as long as it holds work, and the merge queue sends that change back to its author.
import { existsSync } from 'node:fs';
import { readdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { systemCode } from '../../schema/basics/errors.ts';
import type { Snapshot } from '../../schema/teams/files.ts';
import { configEnv, type Git } from './git.ts';
import { openFolders } from './staging.ts';

/** A submodule's commit, by its path. */
type Links = Map<string, string>;

/** The submodules of one worktree. */
export class Submodules {
  readonly #git: Git;
  readonly #root: string;
  #atHead: { head: string; links: Links } | null = null;

  constructor(git: Git, root: string) {
    this.#git = git;
    this.#root = root;
  }

  async areThereAny({ head }: Snapshot): Promise<boolean> {
    return existsSync(join(this.#root, '.gitmodules')) || (await this.#linksAt(head)).size > 0;
  }

  async #linksAt(head: string): Promise<Links> {
    if (this.#atHead?.head !== head) this.#atHead = { head, links: await linksOf(this.#git, head) };
    return this.#atHead.links;
  }

  /** Runs `stage` with the submodules that hold work open to it. True when the index may have changed. */
  async staging(snapshot: Snapshot, stage: () => Promise<boolean>): Promise<boolean> {
    if (!(await this.areThereAny(snapshot))) return stage();

    const hasList = existsSync(join(this.#root, '.gitmodules'));
    const declared = hasList ? await declaredPaths(this.#git, ['--file', '.gitmodules']) : [];
    const recorded = new Map([...(await this.#linksAt(snapshot.head)), ...(await linksOf(this.#git, snapshot.tree))]);
    const present: string[] = [];
    for (const path of new Set([...declared, ...recorded.keys()])) {
      const entries = await entriesOfFolder(`${this.#root}/${path}`);
      if (entries === null) continue;
      present.push(path);
      if (entries.length === 0) continue;
      const isFilled = declared.includes(path) && entries.includes('.git');
      const commit = isFilled ? await this.#commitToRecord(path, recorded.get(path)) : null;
      if (commit) recorded.set(path, commit);
      await (commit ? this.#link(path, commit) : openFolders(this.#git, [`${path}/`]));
    }
    const wasStaged = await stage();
    if (present.length === 0) return wasStaged;

    const staged = await this.#git.list(['ls-files', '-z', '--', ...present], { env: { GIT_LITERAL_PATHSPECS: '1' } });
    for (const [path, commit] of recorded) {
      const holdsFiles = staged.some((file) => file.startsWith(`${path}/`));
      if (present.includes(path) && !holdsFiles) await this.#link(path, commit);
    }
    return true;
  }

  /** Null when a filled submodule holds work: edits, or commits that its remote lacks. */
  async #commitToRecord(path: string, recorded: string | undefined): Promise<string | null> {
    const cwd = join(this.#root, path);
    // The submodule's repository is only to be read, and git-lfs writes even to compare a file.
    const lfs = configEnv([['lfs.storage', `${this.#git.env.GIT_DIR}/lfs`]]);
    const inside = { cwd, env: { GIT_DIR: join(cwd, '.git'), GIT_WORK_TREE: cwd, GIT_OPTIONAL_LOCKS: '0', ...lfs } };
    const [commit, edits, ownCommits] = await Promise.all([
      this.#git.ask(['rev-parse', '--verify', '--quiet', 'HEAD'], inside),
      this.#git.ask(['status', '--porcelain', '--untracked-files=no'], inside),
      this.#git.ask(['rev-list', '-1', 'HEAD', '--not', '--remotes', '--tags'], inside),
    ]);
    if (commit === null || edits !== '') return null;
    return ownCommits === '' || commit === recorded ? commit : null;
  }

  async #link(path: string, commit: string): Promise<void> {
    await this.#git.run(['update-index', '--replace', '-z', '--index-info'], { stdin: `160000 ${commit}\t${path}\0` });
  }
}

/** The folders that `tree` declares as submodules and yet holds as plain files, unless `before` did so too. */
export async function submodulesWithWork(git: Git, before: string, tree: string): Promise<string[]> {
  const declared = await declaredPaths(git, ['--blob', `${tree}:.gitmodules`]);
  if (declared.length === 0) return [];
  const [old, now] = await Promise.all([entriesOf(git, before, 'tree'), entriesOf(git, tree, 'tree')]);
  return declared.filter((path) => now.has(path) && !old.has(path));
}

/** Null unless it is a real folder, with no link on the way. An agent can write any path in `.gitmodules`. */
export async function entriesOfFolder(folder: string): Promise<string[] | null> {
  try {
    return (await realpath(folder)) === folder ? await readdir(folder) : null;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(systemCode(error) ?? '')) return null;
    throw error;
  }
}

export const linksOf = (git: Git, tree: string): Promise<Links> => entriesOf(git, tree, 'commit');

/** Object names by path. With `-d`, git lists folders and submodules and no file. */
async function entriesOf(git: Git, tree: string, type: 'tree' | 'commit'): Promise<Map<string, string>> {
  const rows = await git.list(['ls-tree', '-r', '-d', '-z', tree]);
  return new Map(
    rows.flatMap((row): [string, string][] => {
      const [, kind, name = '', path = ''] = /^\d+ (\w+) (\w+)\t(.*)$/s.exec(row) ?? [];
      return kind === type ? [[path, name]] : [];
    }),
  );
}

async function declaredPaths(git: Git, from: string[]): Promise<string[]> {
  const rows = await git.ask(['config', '-z', '--no-includes', ...from, '--get-regexp', '^submodule\\..*\\.path$']);
  return (rows ?? '').split('\0').flatMap((row) => (row.includes('\n') ? [row.slice(row.indexOf('\n') + 1)] : []));
}
