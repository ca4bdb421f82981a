// The checkpoint that git takes after a command, or when the short cut declines: it stages a worktree's files, commits them, and moves
// the commit into the team's objects.

import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Refusal } from '../../schema/agents/unsaved.ts';
import type { Snapshot } from '../../schema/teams/files.ts';
import { GitError } from '../git/git.ts';
import type { Staged } from '../git/staging.ts';
import { LIST_FORCED, matchForced, type RawPath, stageEverything, unstage } from '../git/staging.ts';
import type { WorktreeParts } from './parts.ts';
import { addEach, pathsOfObject, refusedAttributes, unsoundObject } from './refusals.ts';
import { SubmoduleStaging } from './submodule-staging.ts';
import { UntouchedFiles } from './untouched.ts';
import { WorktreeLfs } from './worktree-lfs.ts';

interface TakeOptions {
  afterCommand: boolean;
  /** An earlier try may have staged changes. */
  isRetry: boolean;
}

export class GitCheckpoints {
  readonly submodules: SubmoduleStaging;
  readonly lfs: WorktreeLfs;
  readonly untouched: UntouchedFiles;
  readonly #parts: WorktreeParts;
  readonly #catchUpIndex: (tree: string) => Promise<void>;
  #refused: Refusal[] = [];

  /** `catchUpIndex` brings the tracker's index up to a tree that git did not make. */
  constructor(parts: WorktreeParts, catchUpIndex: (tree: string) => Promise<void>) {
    const { dir, root, tracker, objects } = parts;
    this.#parts = parts;
    this.#catchUpIndex = catchUpIndex;
    this.submodules = new SubmoduleStaging(tracker, root);
    this.lfs = new WorktreeLfs(join(dir, 'tracker.git'), objects);
    this.untouched = new UntouchedFiles(tracker, root, join(dir, 'tracker.git/laid-out'));
  }

  /** What git would not take at the last staging. */
  get refused(): Refusal[] {
    return this.#refused;
  }

  /** Returns `previous` if there is nothing to save. */
  async take(previous: Snapshot, options: TakeOptions): Promise<Snapshot> {
    try {
      return await this.#stageAndCommit(previous, options);
    } catch (error) {
      const refusal = refusedAttributes(error);
      if (!refusal) throw error;
      this.#refused = [refusal];
      return previous;
    }
  }

  /** Each of the two repositories is asked once, and with no change that is all. */
  async #stageAndCommit(previous: Snapshot, { afterCommand, isRetry }: TakeOptions): Promise<Snapshot> {
    const { tracker, agentGit, included } = this.#parts;
    await this.#catchUpIndex(previous.tree);
    const [[head, agentsForced], { result: staged, hasAny: hasSubmodules }] = await Promise.all([
      agentGit.attemptEach(['rev-parse', '--verify', '--quiet', 'HEAD^{commit}'], LIST_FORCED),
      this.submodules.whileOpen(previous, () => this.stage()),
    ]);
    const wasStaged = staged.hasChanged || hasSubmodules || isRetry;
    const wasForced = await matchForced(tracker, staged.forced, agentsForced, included);
    // A rule such as `!.env` outranks the one that hides an included file.
    if (wasStaged) await unstage(tracker, previous.tree, included);
    const tree = wasStaged || wasForced ? await tracker.run(['write-tree']) : previous.tree;
    const hasHead = afterCommand && head.exitCode === 0;
    return this.#commit(previous, tree, hasHead ? head.stdout.toString().trimEnd() : previous.head);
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
    await this.lfs.save(previous.tree, tree);
    return { commit, tree, head };
  }

  /** Git records no such permissions, so a file that a command made unreadable would not come back that way either. */
  #unlock(): Promise<unknown> {
    return this.#parts.runTracker('chmod', ['-R', 'u+rX', this.#parts.root], {
      env: { PATH: process.env.PATH },
    });
  }

  /** Brings the tracker's index up to the files. */
  stage(): Promise<Staged> {
    this.#refused = [];
    return stageEverything(this.#parts.tracker, {
      unlock: () => this.#unlock(),
      add: (changed, addAll) => this.#add(changed, addAll),
    });
  }

  async #add(changed: RawPath[], addAll: () => Promise<unknown>): Promise<void> {
    const untouched = await this.untouched.among(changed);
    try {
      if (untouched.size === 0) return void (await addAll());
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
