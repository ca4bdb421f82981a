import { join } from 'node:path';
import type { Notice } from '../../schema/agents/notice.ts';
import { listSome } from '../../schema/basics/text.ts';
import { registerCommand, runningCommands, unpin } from '../../store/commands/rows.ts';
import { tell } from '../../store/conversation/news.ts';
import { recordWorktree } from '../../store/files/checkpoints.ts';
import { warn } from '../../store/teams/warnings.ts';
import { modeOf } from '../../store/views.ts';
import type { Checkpoint } from '../../workspace/checkpoint/checkpointer.ts';
import { MISSING, signatureAt } from '../../workspace/checkpoint/file-signature.ts';
import type { TeamAddress, TeamObjects } from '../../workspace/hub/team-objects.ts';
import { namesOf } from '../../workspace/paths/confine.ts';
import type { Slot } from '../../workspace/process/command-slots.ts';
import type { Sandbox } from '../../workspace/sandbox/sandbox.ts';
import type { SetAside } from '../../workspace/worktree/set-aside.ts';
import type { Worktree } from '../../workspace/worktree/worktree.ts';
import type { TeamRuns } from '../commands/team-runs.ts';
import type { AgentRun } from '../run/agent-run.ts';
import { AgentSetup } from './agent-setup.ts';
import type { BackgroundCommands } from './background.ts';
import { addReferenceFiles, hasReferenceFiles } from './reference-files.ts';
import type { Setups } from './setups.ts';
import type { SharedSnapshots } from './shared-snapshots.ts';
import { recordAndTell } from './unsaved.ts';
import type { WorktreeCache } from './worktree-cache.ts';

export const worktreeKey = (agentId: number): string => `agent-${agentId}`;

const RESTORED: Notice = { kind: 'worktree-restored' };

const setupIn = new WeakMap<Worktree, AgentSetup>();

/** What a worker keeps on disk for all of its agents. */
export interface WorktreeHost {
  id: string;
  sandbox: Sandbox;
  worktrees: WorktreeCache;
  setups: Setups;
  runs: TeamRuns;
  snapshots: SharedSnapshots;
  background: BackgroundCommands;
  objectsOf(team: TeamAddress): TeamObjects;
}

/** One agent's files on this worker: laid out when a call first needs them, and saved in the hub when they change. */
export class AgentWorktree {
  readonly objects: TeamObjects;
  readonly #run: AgentRun;
  readonly #host: WorktreeHost;
  readonly #key: string;
  /** A program lives in the worktree, which must not be made anew under it. */
  isOccupied = false;

  constructor(run: AgentRun, host: WorktreeHost) {
    this.#run = run;
    this.#host = host;
    this.#key = worktreeKey(run.agent.id);
    this.objects = host.objectsOf(run.team);
  }

  get isSandboxed(): boolean {
    return this.#host.sandbox.confines;
  }

  /** The agent's worktree, with exactly the files of its recorded checkpoint, and with what `setup` makes. */
  open(): Promise<Worktree> {
    return this.#open(() => true);
  }

  /**
   * The same, for a call that only reads these paths. It waits for `setup` only if one of them is not there yet.
   * Read-only agents share their files until they need a worktree of their own.
   */
  openForReading(paths: string[]): Promise<Worktree> {
    const { agent, team } = this.#run;
    if (this.#isShared) return this.#host.snapshots.open(agent, team, this.objects);
    return this.#open((worktree) => paths.some((path) => missingName(worktree, path) !== undefined));
  }

  /** The same, for a call that changes one file. Making a new one waits for `setup` only if git may ignore it. */
  openForWriting({ path, mayCreate }: { path: string; mayCreate?: boolean }): Promise<Worktree> {
    return this.#open((worktree) => {
      const name = missingName(worktree, path);
      return name !== undefined && (!mayCreate || worktree.mayIgnore(name));
    });
  }

  async #open(needsSetup: (worktree: Worktree) => boolean | Promise<boolean>): Promise<Worktree> {
    const run = this.#run;
    const worktree = await this.#atCheckpoint();
    const setup = setupIn.get(worktree);
    if (setup && !setup.isDone && (await needsSetup(worktree))) {
      const waiter = { team: run.team, agents: [run.agent.name] };
      const notices = await this.#host.runs.waitIn(worktree, waiter, () => setup.finish(run));
      if (notices.length > 0) await run.commit(({ tx, agent }) => tell(tx, agent, ...notices));
    }
    // Plan mode allows only commands that read, but even `git status` runs whatever the repository's settings name.
    const readOnly = run.agent.readOnly || modeOf(run.agent, run.team) === 'plan';
    worktree.grant({ readOnly, allowedHosts: run.team.settings.allowedHosts });
    await addReferenceFiles(run, worktree);
    return worktree;
  }

  /** Starts on shared files ahead of the first call, and holds nothing up. */
  prepareForReading(): void {
    if (this.#isShared) this.#host.snapshots.prepare(this.#run.agent.checkpoint, this.#run.team, this.objects);
  }

  get #isShared(): boolean {
    const { agent } = this.#run;
    return agent.readOnly && !this.#host.worktrees.has(this.#key) && !hasReferenceFiles(agent);
  }

  async #atCheckpoint(): Promise<Worktree> {
    const run = this.#run;
    const { checkpoint, name } = run.agent;
    const cached = this.#host.worktrees.take(this.#key);
    const setup = cached && setupIn.get(cached);
    const reason = this.isOccupied ? null : await setup?.reasonToRepeat(run);
    if (cached && reason) {
      const notices: Notice[] = setup?.isDone ? [RESTORED, { kind: 'setup-repeated', reason }] : [];
      const setAside = setup?.isDone ? await cached.readSetAside() : null;
      // Its own change may be the mend.
      return this.#create(notices, setup?.hasFailed ? checkpoint : run.agent.base, setAside);
    }
    for (const complaint of (await cached?.follow(run.team.source)) ?? []) {
      const message = `A sync could not move the tags and branches in the worktree of ${name}. ${complaint}`;
      await run.commit(({ tx }) => warn(tx, 'git refs', message));
    }
    if (cached && !cached.mayHaveChanged && cached.snapshot.commit === checkpoint.commit) return cached;
    if (!cached) return this.#create(run.agent.home === null || run.agent.readOnly ? [] : [RESTORED]);
    await this.objects.fetch([checkpoint.commit], run.signal);
    const isHome = run.agent.home === this.#host.id;
    const notices: Notice[] = cached.mayHaveChanged ? [] : [RESTORED];
    await cached.moveTo(checkpoint);
    await (isHome ? this.addPromisedRefs(cached) : this.#adopt(cached, notices));
    return cached;
  }

  /** `snapshot` is the commit whose dependencies it is to have. */
  async #create(notices: Notice[], snapshot = this.#run.agent.base, setAside?: SetAside | null): Promise<Worktree> {
    const { objects } = this;
    const { agent, team, signal } = this.#run;
    const { worktrees, setups } = this.#host;
    await objects.fetch([agent.checkpoint.commit], signal);
    const worktree = await worktrees.create(this.#key, team, objects, agent.checkpoint);
    setupIn.set(worktree, await AgentSetup.begin(setups, this.#run, { worktree, objects, snapshot }));
    const names = listSome(setAside ? await worktree.addSetAside(setAside) : []);
    await this.#adopt(worktree, names ? [...notices, { kind: 'set-aside-kept', names }] : notices);
    return worktree;
  }

  /** Records that the agent's worktree is this one, and what the agent is to be told of it. */
  async #adopt(worktree: Worktree, notices: Notice[]): Promise<void> {
    await this.addPromisedRefs(worktree);
    await this.#run.commit(({ tx, agent }) => recordWorktree(tx, agent, this.#host.id, notices));
  }

  /** Gives the worktree, if there is one, the refs that the agent has been told of. */
  async addPromisedRefs(worktree = this.#host.worktrees.take(this.#key)): Promise<void> {
    const { refs } = this.#run.agent;
    if (!worktree || Object.keys(refs).length === 0) return;
    await this.objects.fetch(Object.values(refs), this.#run.signal);
    await worktree.addRefs(refs);
  }

  /** Returns once the worktree's files are in the hub. They count only when the caller has recorded the result. */
  checkpoint(worktree: Worktree, afterCommand: boolean): Promise<Checkpoint> {
    return worktree.checkpoint({ afterCommand, ref: this.#ref, signal: this.#run.signal });
  }

  save(commit: string): Promise<void> {
    return this.objects.save({ ref: this.#ref, commit }, this.#run.signal);
  }

  /** The ref is this worker's own, so a former holder of the lease that still runs cannot move it. */
  get #ref(): string {
    return `refs/checkpoints/${this.#run.agent.id}/${this.#host.id}`;
  }

  /** Returns the command's name. It ties the agent to this worker until what it wrote is saved. */
  startInBackground(worktree: Worktree, command: string, timeoutMs: number, slot: Slot): Promise<string> {
    const { agent, team } = this.#run;
    return this.#host.background.start({ team, agentId: agent.id, command, timeoutMs, worktree, slot }, () =>
      this.#run.commit((commit) => registerCommand(commit.tx, commit.agent, this.#host.id, command)),
    );
  }

  backgroundOutput(name: string): string {
    return this.#host.background.outputSoFar(this.#run.agent.id, name);
  }

  async saveBackgroundWork(): Promise<void> {
    const run = this.#run;
    const areAllOver = await run.commit(async ({ tx, agent }) => (await runningCommands(tx, agent)).length === 0);
    // One that was told to stop may still be writing.
    if (areAllOver) await this.#host.background.stop(run.agent.id);
    const checkpoint = await this.checkpoint(await this.open(), true);
    await run.commit((commit) => {
      recordAndTell(commit, checkpoint);
      if (areAllOver) unpin(commit.tx, commit.agent);
    });
  }

  /** The run has ended with the files as they were committed. They stay for a while if the agent may come back. */
  async release(mayReturn: boolean): Promise<void> {
    const { worktrees, snapshots } = this.#host;
    await snapshots.leave(this.#run.agent.id, mayReturn);
    if (!mayReturn) await worktrees.discard(this.#key);
    else if (!this.#run.agent.pinned) worktrees.release(this.#key);
  }

  /** The run broke off. Nothing is known of the worktree's state, so the next run builds a new one. */
  async abandon(): Promise<void> {
    await this.#host.background.stop(this.#run.agent.id);
    await this.release(false);
  }
}

/** The name in the worktree of a path at which there is nothing. */
function missingName(worktree: Worktree, path: string): string | undefined {
  const name = namesOf(worktree, path).at(-1);
  return name !== undefined && signatureAt(join(worktree.root, name)) === MISSING ? name : undefined;
}
