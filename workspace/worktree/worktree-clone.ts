import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Snapshot } from '../../schema/teams/files.ts';
import type { Move } from '../checkpoint/checkpointer.ts';
import { type CloneInfo, NO_CLONE_INFO, type RepositoryInfo, readCloneInfo } from '../git/clone-info.ts';
import { configEnv, Git } from '../git/git.ts';
import { type Submodule, submoduleKey, submodulesIn } from '../git/gitmodules.ts';
import { entriesOfFolder, linksOf } from '../git/submodules.ts';
import type { TeamObjects } from '../hub/team-objects.ts';
import { LFS_FILTER, OFFLINE_LFS_FILTER } from '../lfs/filter.ts';
import type { RunProgram } from '../process/program.ts';
import { ClonedRefs } from './cloned-refs.ts';

/** The outermost repository, with an empty key, or a submodule. */
interface Place {
  key: string;
  folder: string;
}

/** Makes a worktree look like the user's clone: its refs and remotes, and its submodules checked out. */
export class WorktreeClone {
  readonly #repoDir: string;
  readonly #top: Place;
  readonly #objects: TeamObjects;
  readonly #run: RunProgram;
  #commit: string | undefined;
  #info: CloneInfo = NO_CLONE_INFO;
  /** The folders of the submodules whose repositories were made here, by key. */
  readonly #made = new Map<string, string>();

  /** `run` sees the files and the agent's repository. */
  constructor(repoDir: string, root: string, objects: TeamObjects, run: RunProgram) {
    this.#repoDir = repoDir;
    this.#top = { key: '', folder: root };
    this.#objects = objects;
    this.#run = run;
  }

  /** For a new worktree whose own files are there. `read` comes first. */
  async layOut({ tree, head, commit }: Snapshot): Promise<void> {
    if (!this.#commit) return;
    await this.#refsOf(this.#top).layOut(this.#info.repository);
    const submodules = await this.#submodulesOf(this.#top, tree);
    await this.#fill(this.#top, submodules, new Map(), false);
    if (commit === head || submodules.every((submodule) => submodule.commit)) return;
    // A submodule that holds work was saved as plain files. With its repository back, git can show and undo that work.
    const links = await linksOf(this.#objects.repo.git, head);
    for (const submodule of submodules) {
      const link = submodule.commit ? undefined : links.get(submodule.path);
      const place = placeOf(this.#top, submodule);
      if (!link || !(await entriesOfFolder(place.folder)) || !(await this.#attach(this.#top, submodule, link)))
        continue;
      await this.#gitIn(place).run(['update-ref', '--no-deref', 'HEAD', link]);
      await this.#gitIn(place).run(['read-tree', link]);
    }
  }

  /** Takes in what a sync has brought. Submodules follow with the next move. Returns git's complaints. */
  async follow(cloneInfo: string | undefined): Promise<string[]> {
    if (!cloneInfo || cloneInfo === this.#commit) return [];
    const before = this.#info;
    await this.read(cloneInfo);
    await this.#objects.repo.shareShallowRoots(this.#repoDir);
    const complaints = await this.#refsOf(this.#top).update(before.repository, this.#info.repository);
    for (const [key, folder] of this.#made) {
      const [from, to] = [before.submodules[key], this.#info.submodules[key]];
      if (from && to) complaints.push(...(await this.#refsOf({ key, folder }).update(from, to)));
    }
    return complaints;
  }

  /** It may bring shallow roots, so it goes before a repository borrows from the hub. */
  async read(cloneInfo: string): Promise<void> {
    await this.#objects.fetch([cloneInfo]);
    this.#info = await readCloneInfo(this.#objects.repo.git, cloneInfo);
    this.#commit = cloneInfo;
  }

  /** Runs `moveFiles`, which passes submodules over, and takes those along. */
  move(move: Move, moveFiles: () => Promise<unknown>): Promise<void> {
    return this.#move(this.#top, move, moveFiles);
  }

  async #move(place: Place, { from, to, isForced }: Move, moveFiles: () => Promise<unknown>): Promise<void> {
    const before = from === null ? [] : await this.#submodulesOf(place, from);
    const links = new Map(before.flatMap(({ path, commit }) => (commit ? [[path, commit]] : [])));
    if (links.size > 0) {
      // Git leaves the files of one that has gone, and they would then land as the agent's own.
      const remaining = await linksOf(this.#objects.repo.git, to);
      for (const path of links.keys()) if (!remaining.has(path)) await this.#empty(join(place.folder, path));
    }
    await moveFiles();
    await this.#fill(place, await this.#submodulesOf(place, to), links, isForced);
  }

  /** Most repositories have none, and should not pay for a look into their trees. */
  async #submodulesOf({ folder }: Place, tree: string): Promise<Submodule[]> {
    return existsSync(join(folder, '.gitmodules')) ? submodulesIn(this.#objects.repo.git, tree) : [];
  }

  async #fill(parent: Place, submodules: Submodule[], before: Map<string, string>, isForced: boolean): Promise<void> {
    for (const submodule of submodules) {
      const { commit, path } = submodule;
      const place = placeOf(parent, submodule);
      const entries = await entriesOfFolder(place.folder);
      if (!commit || !entries) continue;
      const isFilled = entries.includes('.git');
      const from = isFilled ? (before.get(path) ?? null) : null;
      if (from === commit && !isForced) continue;
      if (!isFilled && (entries.length > 0 || !(await this.#attach(parent, submodule, commit)))) continue;

      let isThere = false;
      const checkOut = async (): Promise<void> => {
        isThere = (await this.#gitIn(place).ask(['checkout', '--quiet', '--force', '--detach', commit, '--'])) !== null;
      };
      if (await this.#objects.repo.git.hasCommit(commit)) {
        await this.#objects.fetchLfsObjects(commit);
        await this.#move(place, { from, to: commit, isForced }, checkOut);
      } else {
        // `setup` or the agent may have fetched it.
        await checkOut();
      }
      // Checks must not pass on the files of another commit.
      if (!isThere && from !== commit) await this.#empty(place.folder);
    }
  }

  /** Gives a submodule's folder a repository, as `git submodule update --init` does. False if the hub lacks it. */
  async #attach(parent: Place, submodule: Submodule, commit: string): Promise<boolean> {
    const place = placeOf(parent, submodule);
    const info = this.#info.submodules[place.key];
    if (!info || !(await this.#objects.repo.git.hasCommit(commit))) return false;
    const { repo, objectFormat } = this.#objects;
    const [refs, gitDir] = [this.#refsOf(place), this.#gitDirOf(place)];
    const isNew = !existsSync(gitDir);
    await refs.write('objects/info/alternates', `${join(repo.dir, 'objects')}\n`, 'append');
    if (existsSync(join(repo.dir, 'shallow'))) await refs.write('shallow', await readFile(join(repo.dir, 'shallow')));
    const flags = ['--quiet', '--template=', `--object-format=${objectFormat}`, `--separate-git-dir=${gitDir}`];
    // `layOut` writes refs as files.
    await Git.isolated({ GIT_DEFAULT_REF_FORMAT: 'files' }, place.folder, this.#run).run(['init', ...flags]);
    if (isNew) await this.#register(parent, submodule, info);
    return true;
  }

  async #register(parent: Place, submodule: Submodule, info: RepositoryInfo): Promise<void> {
    const place = placeOf(parent, submodule);
    await this.#refsOf(place).configure(LFS_FILTER);
    await this.#refsOf(place).layOut(info);
    await this.#refsOf(parent).configure([
      [`submodule.${submodule.name}.active`, 'true'],
      [`submodule.${submodule.name}.url`, info.remotes.origin ?? ''],
    ]);
    this.#made.set(place.key, place.folder);
  }

  async #empty(folder: string): Promise<void> {
    if (!(await entriesOfFolder(folder))?.includes('.git')) return;
    const env = { PATH: process.env.PATH };
    const { exitCode, stderr } = await this.#run('find', [folder, '-mindepth', '1', '-delete'], { env });
    if (exitCode !== 0) throw new Error(`A submodule's folder could not be emptied: ${stderr}`);
  }

  /** A linked worktree keeps its submodules' repositories in its own git directory. */
  #gitDirOf({ key }: Place): string {
    return key === '' ? this.#repoDir : join(this.#repoDir, 'worktrees/files', key);
  }

  #refsOf(place: Place): ClonedRefs {
    const gitDir = this.#gitDirOf(place);
    return new ClonedRefs(this.#repoDir, gitDir, Git.isolated({ GIT_DIR: gitDir }, this.#top.folder, this.#run));
  }

  #gitIn({ folder }: Place): Git {
    const env = { GIT_DIR: join(folder, '.git'), GIT_WORK_TREE: folder, ...configEnv(OFFLINE_LFS_FILTER) };
    return Git.isolated(env, folder, this.#run);
  }
}

const placeOf = (parent: Place, { name, path }: Submodule): Place => ({
  key: submoduleKey(parent.key, name),
  folder: join(parent.folder, path),
});
