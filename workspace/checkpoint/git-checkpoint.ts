// The checkpoint that git takes when a quick one will not do: it stages a worktree's files, commits them, and moves
// the commit into the team's objects.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Refusal } from '../../schema/agents/unsaved.ts';
import type { Snapshot } from '../../schema/teams/files.ts';
import { type Git, GitError } from '../git/git.ts';
import { followIgnored, type RawPath, stageEverything, unstage } from '../git/staging.ts';
import type { Submodules } from '../git/submodules.ts';
import type { TeamObjects } from '../hub/team-objects.ts';
import type { WorktreePrograms } from '../worktree/programs.ts';
import type { QuickCheckpoints } from './quick-checkpoint.ts';
import { addEach, pathsOfObject, refusedAttributes, unsoundObject } from './refusals.ts';
import type { UntouchedFiles } from './untouched.ts';
import type { WorktreeLfs } from './worktree-lfs.ts';

interface WorktreeParts {
  dir: string;
  root: string;
  objects: TeamObjects;
  programs: WorktreePrograms;
  tracker: Git;
  agentGit: Git;
  included: ReadonlySet<string>;
  submodules: Submodules;
  lfs: WorktreeLfs;
  untouched: UntouchedFiles;
}

export class GitCheckpoints {
  readonly #parts: WorktreeParts;
  #refused: Refusal[] = [];
  #hasUntouched = false;

  constructor(parts: WorktreeParts) {
    this.#parts = parts;
  }

  /** What git would not take at the last staging. */
  get refused(): Refusal[] {
    return this.#refused;
  }

  /** Git lists files as changed that the last staging passed over as untouched. */
  get hasUntouched(): boolean {
    return this.#hasUntouched;
  }

  /** Returns `previous` if there is nothing to save. */
  async take(previous: Snapshot, gitMayHaveRun: boolean, quick: QuickCheckpoints | null): Promise<Snapshot> {
    try {
      return await this.#stageAndCommit(previous, gitMayHaveRun, quick);
    } catch (error) {
      const refusal = refusedAttributes(error);
      if (!refusal) throw error;
      this.#refused = [refusal];
      return previous;
    }
  }

  async #stageAndCommit(previous: Snapshot, gitMayHaveRun: boolean, quick: QuickCheckpoints | null): Promise<Snapshot> {
    await quick?.catchUpIndex(previous.tree);
    const [head, wasStaged] = await Promise.all([
      gitMayHaveRun ? this.#parts.agentGit.ask(['rev-parse', '--verify', '--quiet', 'HEAD^{commit}']) : null,
      this.#parts.submodules.staging(previous, () => this.stage()),
    ]);
    const { added, dropped } = await followIgnored(this.#parts.tracker, this.#parts.agentGit, this.#parts.included);
    const wasForced = added.length + dropped.length > 0;
    quick?.watchIgnored(added);
    // A rule such as `!.env` outranks the one that hides an included file.
    if (wasStaged) await unstage(this.#parts.tracker, previous.tree, this.#parts.included);
    const tree = wasStaged || wasForced ? await this.#parts.tracker.run(['write-tree']) : previous.tree;
    return this.#commit(previous, tree, head ?? previous.head);
  }

  /** What the hub finds unsound is taken out: a file, or else the agent's own new commits. */
  async #commit(previous: Snapshot, tree: string, head: string): Promise<Snapshot> {
    if (tree === previous.tree && head === previous.head) return previous;
    const commit = await this.#parts.tracker.commitTree(tree, [head, previous.commit], 'Checkpoint');
    try {
      await this.#export(commit, previous.commit);
    } catch (error) {
      const unsound = unsoundObject(error);
      if (!unsound) throw error;
      const paths = await pathsOfObject(this.#parts.tracker, previous.tree, tree, unsound.id);
      if (paths.length === 0 && head === previous.head) throw error;
      for (const what of paths.length > 0 ? paths : ['your new commits'])
        this.#refused.push({ what, cause: unsound.cause });
      if (paths.length === 0) return this.#commit(previous, tree, previous.head);
      await unstage(this.#parts.tracker, previous.tree, paths);
      const rest = await this.#parts.tracker.run(['write-tree']);
      if (rest === tree) throw error;
      return this.#commit(previous, rest, head);
    }
    await this.#assertInHub({ commit, tree, head });
    await this.#parts.lfs.save(previous.tree, tree);
    return { commit, tree, head };
  }

  /** Git records no such permissions, so a file that a command made unreadable would not come back that way either. */
  #unlock(): Promise<unknown> {
    return this.#parts.programs.runTracker('chmod', ['-R', 'u+rX', this.#parts.root], {
      env: { PATH: process.env.PATH },
    });
  }

  /** Brings the tracker's index up to the files. False if they had no change. */
  stage(): Promise<boolean> {
    this.#refused = [];
    this.#hasUntouched = false;
    return stageEverything(this.#parts.tracker, {
      unlock: () => this.#unlock(),
      add: (changed, addAll) => this.#add(changed, addAll),
    });
  }

  async #add(changed: RawPath[], addAll: () => Promise<unknown>): Promise<void> {
    const untouched = await this.#parts.untouched.among(changed);
    this.#hasUntouched = untouched.size > 0;
    try {
      if (!this.#hasUntouched) return void (await addAll());
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
    }
    const paths = [...new Set(changed)].filter((path) => !untouched.has(path) && !path.endsWith('/'));
    this.#refused = await addEach(this.#parts.tracker, paths);
    if (!this.#refused.some(({ cause }) => cause.includes('Permission denied'))) return;
    await this.#unlock();
    this.#refused = await addEach(this.#parts.tracker, paths);
  }

  /** Objects leave a worktree only as a pack, which git checks as it takes it in. */
  async #export(commit: string, known: string): Promise<void> {
    const file = join(this.#parts.dir, 'outgoing.pack');
    try {
      const flags = ['--revs', '--stdout', '--quiet', '--window=0', '--compression=0'];
      await this.#parts.tracker.run(['pack-objects', ...flags], { stdin: `${commit}\n^${known}\n`, stdout: { file } });
      await this.#parts.objects.repo.git.run(['unpack-objects', '-q', '--strict'], { stdin: { file } });
    } finally {
      await rm(file, { force: true });
    }
  }

  /** Git ran among the agent's files, so what it said of a commit counts only once the hub says the same. */
  async #assertInHub({ commit, tree, head }: Snapshot): Promise<void> {
    const revisions = [`${commit}^{commit}`, `${commit}^{tree}`, `${commit}^1`];
    const found = /^[0-9a-f]+$/.test(commit) && (await this.#parts.objects.repo.git.ask(['rev-parse', ...revisions]));
    if (found !== [commit, tree, head].join('\n'))
      throw new Error('The checkpoint that left the worktree is not the one that git reported there.');
  }
}
