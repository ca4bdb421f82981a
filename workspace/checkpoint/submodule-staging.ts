// Git sees nothing inside a submodule's folder, so work done there would vanish. A checkpoint therefore saves such a
// folder as plain files for as long as it holds work, and the merge queue sends that change back to its author.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Snapshot } from '../../schema/teams/files.ts';
import { configEnv, type Git } from '../git/git.ts';
import { openFolders } from '../git/staging.ts';
import { declaredPaths, entriesOfFolder, type Links, linksOf } from '../git/submodules.ts';

/** The submodules of one worktree. */
export class SubmoduleStaging {
  readonly #git: Git;
  readonly #root: string;
  #atHead: { head: string; links: Links } | null = null;

  constructor(git: Git, root: string) {
    this.#git = git;
    this.#root = root;
  }

  async #linksAt(head: string): Promise<Links> {
    if (this.#atHead?.head !== head) this.#atHead = { head, links: await linksOf(this.#git, head) };
    return this.#atHead.links;
  }

  /** Runs `work` with the submodules that hold work open to git. `hasAny` says that the index may have changed for it. */
  async whileOpen<T>(snapshot: Snapshot, work: () => Promise<T>): Promise<{ result: T; hasAny: boolean }> {
    const hasList = existsSync(join(this.#root, '.gitmodules'));
    if (!hasList && (await this.#linksAt(snapshot.head)).size === 0) return { result: await work(), hasAny: false };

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
    const result = await work();
    if (present.length === 0) return { result, hasAny: false };

    const staged = await this.#git.list(['ls-files', '-z', '--', ...present], { env: { GIT_LITERAL_PATHSPECS: '1' } });
    for (const [path, commit] of recorded) {
      const holdsFiles = staged.some((file) => file.startsWith(`${path}/`));
      if (present.includes(path) && !holdsFiles) await this.#link(path, commit);
    }
    return { result, hasAny: true };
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
