import { randomUUID } from 'node:crypto';
import { copyFile, mkdir, realpath, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { GitIdentity, IncludedFile, Snapshot, Source } from '../../schema/teams/files.ts';
import { GitCheckpoints } from '../checkpoint/git-checkpoint.ts';
import { QuickCheckpoints, type QuickTree } from '../checkpoint/quick-checkpoint.ts';
import { type Unsaved, UnsavedFiles } from '../checkpoint/unsaved.ts';
import { UntouchedFiles } from '../checkpoint/untouched.ts';
import { WorktreeLfs } from '../checkpoint/worktree-lfs.ts';
import type { UserSettings } from '../environment/settings.ts';
import { Git, GitError, type GitSetting } from '../git/git.ts';
import { commitObject, type GitObject } from '../git/git-object.ts';
import { followIgnored, literalPattern } from '../git/staging.ts';
import { Submodules } from '../git/submodules.ts';
import { BRANCH, fileSystemSettings, linkWorktree, makeBorrower, writeHomeSettings } from '../hub/borrower.ts';
import type { TeamObjects } from '../hub/team-objects.ts';
import { LFS_FILTER, OFFLINE_LFS_FILTER } from '../lfs/filter.ts';
import { withFileBeneath } from '../paths/beneath.ts';
import { confine } from '../paths/confine.ts';
import type { CommandEnd } from '../process/command.ts';
import { OutputCapture } from '../process/output.ts';
import type { RunProgram } from '../process/program.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { type Rights, type ShellOptions, WorktreePrograms } from './programs.ts';
import { WorktreeClone } from './worktree-clone.ts';

/** Past this many, `ignoreUntracked` names whole folders, since git tries each pattern on each file. */
const MOST_IGNORE_PATTERNS = 500;

export interface Checkpoint {
  snapshot: Snapshot;
  /** All that it adds to the one before it, if it was made without git. They are not stored yet. */
  newObjects?: GitObject[];
  unsaved: Unsaved;
}

/**
 * A snapshot laid out on disk: a `git worktree` of a small repository of its own, which its agent may use freely.
 * Muster watches the files through a second git directory, so that it neither depends on nor disturbs the agent's
 * index and branch. It is only a cache: everything that counts is in the hub.
 */
export class Worktree {
  readonly dir: string;
  /** The files. */
  readonly root: string;
  /** Long command output is saved here. */
  readonly outputDir: string;
  /** The files may differ from `snapshot`. Whoever is about to change them sets this. */
  isUnsettled = false;
  /** What `shell` allows. Whoever opens the worktree for an agent sets this. */
  rights: Rights = { readOnly: true, allowedHosts: [] };
  /** The paths that file tools have been given since the last checkpoint. */
  readonly written = new Set<string>();
  readonly programs: WorktreePrograms;

  readonly #objects: TeamObjects;
  readonly #tracker: Git;
  readonly #agentGit: Git;
  readonly #included: ReadonlySet<string>;
  readonly #submodules: Submodules;
  readonly #clone: WorktreeClone;
  readonly #lfs: WorktreeLfs;
  readonly #untouched: UntouchedFiles;
  readonly #unsaved: UnsavedFiles;
  readonly #byGit: GitCheckpoints;
  /** Null on a file system that ignores case, or lacks modes or links. */
  #quick: QuickCheckpoints | null = null;
  #snapshot: Snapshot;

  private constructor(
    dir: string,
    objects: TeamObjects,
    snapshot: Snapshot,
    included: IncludedFile[],
    sandbox: Sandbox | null,
    userSettings?: UserSettings,
  ) {
    this.dir = dir;
    this.root = join(dir, 'files');
    this.outputDir = join(dir, 'output');
    this.#objects = objects;
    this.#snapshot = snapshot;
    this.#included = new Set(included.map(({ path }) => path));
    this.programs = new WorktreePrograms(
      dir,
      [join(objects.repo.dir, 'objects'), objects.repo.lfs.objectsDir],
      sandbox,
      userSettings,
    );
    const git = (gitDir: string, run: RunProgram): Git =>
      Git.isolated({ GIT_DIR: join(dir, gitDir), GIT_WORK_TREE: this.root }, this.root, run);
    this.#tracker = git('tracker.git', this.programs.runTracker);
    this.#submodules = new Submodules(this.#tracker, this.root);
    this.#clone = new WorktreeClone(join(dir, 'repo.git'), this.root, objects, this.programs.runAgentGit);
    this.#lfs = new WorktreeLfs(join(dir, 'tracker.git'), objects);
    this.#untouched = new UntouchedFiles(this.#tracker, this.root, join(dir, 'tracker.git/laid-out'));
    this.#untouched.noteLayout(snapshot.tree);
    this.#unsaved = new UnsavedFiles(this.#tracker, this.root, this.#included);
    this.#agentGit = git('repo.git/worktrees/files', this.programs.runAgentGit);
    this.#byGit = new GitCheckpoints({
      dir,
      root: this.root,
      objects,
      programs: this.programs,
      tracker: this.#tracker,
      agentGit: this.#agentGit,
      included: this.#included,
      submodules: this.#submodules,
      lfs: this.#lfs,
      untouched: this.#untouched,
    });
  }

  /** `dir` must be new, and `snapshot` in `objects` already. */
  static async create(
    dir: string,
    objects: TeamObjects,
    snapshot: Snapshot,
    { identity, cloneInfo }: Pick<Source, 'identity' | 'cloneInfo'>,
    included: IncludedFile[],
    sandbox: Sandbox | null,
    userSettings?: UserSettings,
  ): Promise<Worktree> {
    await mkdir(dir, { recursive: true });
    const worktree = new Worktree(await realpath(dir), objects, snapshot, included, sandbox, userSettings);
    if (cloneInfo) await worktree.#clone.read(cloneInfo);
    await worktree.#populate(identity);
    await worktree.#clone.layOut(snapshot);
    await worktree.#include(included);
    worktree.#quick?.noteSurroundings();
    return worktree;
  }

  get snapshot(): Snapshot {
    return this.#snapshot;
  }

  async #populate(identity: GitIdentity): Promise<void> {
    const { repo, objectFormat } = this.#objects;
    const own = join(this.dir, 'repo.git');
    await Promise.all(['home', 'output', 'tmp'].map((folder) => mkdir(join(this.dir, folder))));
    await writeHomeSettings(join(this.dir, 'home'), own, identity);
    await this.programs.prepareHome();
    const settings = await fileSystemSettings(repo);
    const borrow = async (dir: string, more: GitSetting[], ...others: string[]): Promise<void> => {
      await makeBorrower(dir, { objectFormat, settings, lenders: [repo.dir, ...others], more });
      await repo.shareShallowRoots(dir);
    };
    await Promise.all([
      borrow(own, LFS_FILTER),
      borrow(join(this.dir, 'tracker.git'), OFFLINE_LFS_FILTER, own),
      repo.lfs.create(),
      this.#objects.fetchLfsObjects(this.#snapshot.tree),
    ]);
    await linkWorktree(own, this.root, this.#snapshot.head);
    if (settings.length === 0)
      this.#quick = new QuickCheckpoints(this.dir, this.#tracker, this.#objects, this.#included);
    await this.#tracker.run(['read-tree', '--reset', '-u', this.#snapshot.tree]);
    await this.#lfs.dropCopies();
    // The copy brings each file's size and time along, which spares the agent's git from reading them all again.
    await copyFile(join(this.dir, 'tracker.git/index'), join(own, 'worktrees/files/index'));
    if (this.#snapshot.commit === this.#snapshot.head) return;
    await this.#agentGit.run(['read-tree', '--reset', 'HEAD']);
    await followIgnored(this.#agentGit, this.#tracker);
  }

  async #include(files: IncludedFile[]): Promise<void> {
    await this.#ignore(files.map(({ path }) => path));
    for (const { path, mode, base64 } of files) {
      const { absolute } = await confine(this.root, path);
      await mkdir(dirname(absolute), { recursive: true });
      await writeFile(absolute, Buffer.from(base64, 'base64'), { mode });
    }
    this.#unsaved.watch([...this.#included]);
  }

  async #ignore(paths: string[]): Promise<void> {
    const patterns = paths.map((path) => `${literalPattern(path)}\n`).join('');
    if (patterns === '') return;
    this.#quick?.ignoreRules.exclude(patterns);
    for (const gitDir of [join(this.dir, 'tracker.git'), join(this.dir, 'repo.git')])
      await withFileBeneath(gitDir, join(gitDir, 'info/exclude'), { to: 'append' }, (file) => file.writeFile(patterns));
  }

  /** Keeps what `setup` made out of checkpoints, even where the repository forgot to ignore it. */
  async ignoreUntracked(): Promise<void> {
    const list = ['ls-files', '-z', '--others', '--exclude-standard'];
    this.#quick?.forgetSurroundings();
    await this.#quick?.catchUpIndex(this.#snapshot.tree);
    await this.#submodules.staging(this.#snapshot, async () => {
      const files = await this.#tracker.list(list);
      const made = files.length > MOST_IGNORE_PATTERNS ? await this.#tracker.list([...list, '--directory']) : files;
      await this.#ignore(made);
      this.#unsaved.watch([...this.#included, ...made]);
      return false;
    });
  }

  /** Takes in the tags, branches and submodules that a sync has brought. It goes before `moveTo`. Returns git's complaints. */
  follow({ cloneInfo }: Source): Promise<string[]> {
    return this.#clone.follow(cloneInfo);
  }

  /** Makes the files those of `target`, dropping any change since the last checkpoint. Ignored files stay. */
  async moveTo(target: Snapshot): Promise<void> {
    const from = this.#snapshot;
    const wasUnsettled = this.isUnsettled;
    this.isUnsettled = true;
    this.#quick?.forgetSurroundings();
    await this.#quick?.catchUpIndex(from.tree);
    this.#untouched.noteLayout(target.tree);
    if (target.tree !== from.tree) await this.#objects.fetchLfsObjects(target.tree);
    const move = { from: from.tree, to: target.tree, isForced: wasUnsettled };
    await this.#clone.move(move, () => this.#moveFiles(move));
    await this.#lfs.dropCopies();
    if (wasUnsettled || target.head !== from.head) {
      for (const gitDir of ['tracker.git', 'repo.git'])
        await this.#objects.repo.shareShallowRoots(join(this.dir, gitDir));
      await this.#agentGit.run(['symbolic-ref', 'HEAD', BRANCH]);
      await this.#agentGit.run(['reset', '--quiet', target.head, '--']);
    }
    if (target.commit !== target.head) await followIgnored(this.#agentGit, this.#tracker);
    this.#snapshot = target;
    this.isUnsettled = false;
  }

  async #moveFiles({ from, to, isForced }: { from: string; to: string; isForced: boolean }): Promise<void> {
    const reset = (): Promise<string> => this.#tracker.run(['read-tree', '--reset', '-u', to]);
    if (isForced) {
      await this.#byGit.stage();
      await reset();
    } else if (to !== from) {
      // The gentle way touches only what differs, and so spares the files that a background command is writing.
      await this.#tracker
        .run(['read-tree', '-m', '-u', from, to])
        .catch((error: unknown) => (error instanceof GitError ? reset() : Promise.reject(error)));
    }
  }

  /**
   * Commits the tracked and untracked files, on top of wherever HEAD is. The caller must save that commit before it
   * uses the worktree again. With no change it returns the snapshot that it had. `afterCommand` looks at all files, and
   * at the agent's HEAD and index. Otherwise only what was `written` can have changed.
   */
  async checkpoint(afterCommand: boolean): Promise<Checkpoint> {
    const { tree, head, commit } = this.#snapshot;
    const quick = await this.#quickTree(afterCommand);
    const unsaved: Unsaved = { refused: [], allRefused: [], leftOut: [] };
    if (!quick) {
      this.#snapshot = await this.#byGit.take(this.#snapshot, afterCommand, this.#quick);
      unsaved.allRefused = this.#byGit.refused;
      unsaved.refused = this.#unsaved.newAmong(this.#byGit.refused);
    } else if (quick.tree !== tree) {
      const made = commitObject(this.#objects.objectFormat, quick.tree, [head, commit], 'Checkpoint');
      quick.objects.push(made);
      this.#snapshot = { commit: made.id, tree: quick.tree, head };
    }
    // A file tool's checkpoint is quick only if no rule can cover what it wrote.
    const written = quick ? [] : [...this.written];
    unsaved.leftOut = await this.#unsaved.leftOutAmong(afterCommand ? this.#unsaved.changedByCommand() : written);
    this.written.clear();
    this.isUnsettled = false;
    return { snapshot: this.#snapshot, newObjects: quick?.objects, unsaved };
  }

  async #quickTree(afterCommand: boolean): Promise<QuickTree | null> {
    // Only git can say whether it still refuses a file.
    if (!this.#quick || this.#byGit.refused.length > 0) return null;
    if (!afterCommand) return this.#quick.afterWrites(this.#snapshot.tree, [...this.written]);
    if (this.#byGit.hasUntouched) return null;
    return (await this.#submodules.areThereAny(this.#snapshot)) ? null : this.#quick.afterCommand(this.#snapshot.tree);
  }

  async addRefs(refs: Record<string, string>): Promise<void> {
    for (const [ref, commit] of Object.entries(refs)) await this.#agentGit.run(['update-ref', ref, commit]);
  }

  /** A capture whose long output is saved where the agent can read it. */
  newCapture(): OutputCapture {
    return new OutputCapture(join(this.outputDir, `${randomUUID().slice(0, 8)}.txt`));
  }

  shell(command: string, options: Omit<ShellOptions, 'rights'>): Promise<CommandEnd> {
    return this.programs.shell(command, { ...options, rights: this.rights });
  }
}
