// Gives a worktree's repository, or a submodule's, the refs and remotes of the user's.
import { join } from 'node:path';
import type { RepositoryInfo } from '../git/clone-info.ts';
import { type Git, GitError, type GitSetting } from '../git/git.ts';
import { configText } from '../git/repo-files.ts';
import { withFileBeneath } from '../paths/beneath.ts';

/** Without a sandbox, `git push` would find the user's SSH keys and pass the merge queue by. Git shows these words. */
const NO_PUSH = 'Muster publishes the branch itself';

/** A git directory inside `root`, which is the agent's to change. So no link in it is followed. */
export class ClonedRefs {
  readonly #root: string;
  readonly #gitDir: string;
  readonly #git: Git;

  constructor(root: string, gitDir: string, git: Git) {
    this.#root = root;
    this.#gitDir = gitDir;
    this.#git = git;
  }

  write(path: string, content: string | Buffer, to: 'replace' | 'append' = 'replace'): Promise<void> {
    return withFileBeneath(this.#root, join(this.#gitDir, path), { to }, (file) => file.writeFile(content));
  }

  configure(settings: GitSetting[]): Promise<void> {
    return this.write('config', configText(settings), 'append');
  }

  /** For a new repository. All refs go in one file, so that thousands of tags cost next to nothing. */
  async layOut({ remotes, refs, symbolicRefs, tagPack }: RepositoryInfo): Promise<void> {
    const settings = Object.entries(remotes).flatMap(([name, url]): GitSetting[] => [
      [`remote.${name}.url`, url],
      [`remote.${name}.pushurl`, NO_PUSH],
      [`remote.${name}.fetch`, `+refs/heads/*:refs/remotes/${name}/*`],
    ]);
    await this.configure(settings);
    if (tagPack) await this.#git.run(['index-pack', '--stdin'], { stdin: Buffer.from(tagPack, 'base64') });
    const rows = Object.entries(refs).map(([name, id]) => `${id} ${name}\n`);
    await this.write('packed-refs', rows.join(''));
    for (const [name, target] of Object.entries(symbolicRefs)) await this.write(name, `ref: ${target}\n`);
  }

  /**
   * The agent may have packed refs of its own by now, or be holding a lock. Where git refuses, its refs stay, and what
   * git said is returned.
   */
  async update(from: RepositoryInfo, to: RepositoryInfo): Promise<string[]> {
    const complaints: string[] = [];
    const attempt = async (args: string[], stdin: string[] | Buffer): Promise<void> => {
      const result = await this.#git.attempt(args, { stdin });
      if (result.exitCode !== 0) complaints.push(new GitError(args, result).message);
    };
    if (to.tagPack && to.tagPack !== from.tagPack)
      await attempt(['index-pack', '--stdin'], Buffer.from(to.tagPack, 'base64'));
    const gone = Object.keys(from.refs).filter((name) => !to.refs[name]);
    const moved = Object.entries(to.refs).filter(([name, id]) => from.refs[name] !== id);
    for (const commands of [gone.map((name) => `delete ${name}`), moved.map(([name, id]) => `update ${name} ${id}`)])
      if (commands.length > 0) await attempt(['update-ref', '--stdin'], commands);
    return complaints;
  }
}
