import type { Notice } from '../../schema/agents/notice.ts';
import { recordCheckpoint } from '../../store/agents/files.ts';
import { recordRefusals, warnOfRefusals } from '../../store/agents/refused-files.ts';
import { tell } from '../../store/agents/transitions.ts';
import { warn } from '../../store/teams/warnings.ts';
import { modeOf } from '../../store/views.ts';
import type { GitObject } from '../../workspace/git/git-object.ts';
import type { Checkpoint, Worktree } from '../../workspace/worktree/worktree.ts';
import type { AgentRun, Commit } from '../run/agent-run.ts';
import { isSetupWorthRetrying, runSetup } from './agent-setup.ts';
import { addReferenceFiles, hasReferenceFiles } from './reference-files.ts';
import { unsavedNotices } from './unsaved.ts';

export const worktreeKey = (agentId: number): string => `agent-${agentId}`;

/** The agent's worktree, with exactly the files of its recorded checkpoint. It is made on first use. */
export async function openWorktree(run: AgentRun): Promise<Worktree> {
  const worktree = await worktreeAtCheckpoint(run);
  if (isSetupWorthRetrying(run, worktree)) await moveIn(run, worktree, await runSetup(run, worktree));
  // Plan mode allows only commands that read, but even `git status` runs whatever the repository's settings name.
  const readOnly = run.agent.readOnly || modeOf(run.agent, run.team) === 'plan';
  worktree.rights = { readOnly, allowedHosts: run.team.settings.allowedHosts };
  await addReferenceFiles(run, worktree);
  return worktree;
}

/** The same files, for a call that only reads. Read-only agents share them until they need a worktree of their own. */
export function openForReading(run: AgentRun): Promise<Worktree> {
  return sharesFiles(run) ? run.life.snapshots.open(run.agent, run.team, run.objects) : openWorktree(run);
}

/** Starts on shared files ahead of the first call, and holds nothing up. If it fails, the call tries again and says why. */
export function prepareForReading(run: AgentRun): void {
  if (!sharesFiles(run)) return;
  const { snapshots, store } = run.life;
  snapshots
    .prepare(run.agent.checkpoint, run.team, run.objects)
    .catch((err: unknown) => store.log.debug({ err }, 'files were not laid out ahead'));
}

const sharesFiles = ({ agent, life }: AgentRun): boolean =>
  agent.readOnly && !life.worktrees.has(worktreeKey(agent.id)) && !hasReferenceFiles(agent);

async function worktreeAtCheckpoint(run: AgentRun): Promise<Worktree> {
  const { checkpoint, id } = run.agent;
  const cached = run.life.worktrees.take(worktreeKey(id));
  for (const complaint of (await cached?.follow(run.team.source)) ?? []) {
    const message = `A sync could not move the tags and branches in the worktree of ${run.agent.name}. ${complaint}`;
    await run.commit(({ tx }) => warn(tx, 'git refs', message));
  }
  if (cached && !cached.isUnsettled && cached.snapshot.commit === checkpoint.commit) return cached;

  await run.objects.fetch([checkpoint.commit], run.signal);
  if (!cached) return createWorktree(run);
  const notices: Notice[] = cached.isUnsettled || run.agent.home === run.life.id ? [] : [{ kind: 'worktree-restored' }];
  await cached.moveTo(checkpoint);
  if (run.agent.home !== run.life.id) await moveIn(run, cached, notices);
  else await addPromisedRefs(run, cached);
  return cached;
}

async function createWorktree(run: AgentRun): Promise<Worktree> {
  const { agent, team, life } = run;
  const worktree = await life.worktrees.create(worktreeKey(agent.id), team, run.objects, agent.checkpoint);
  const notices: Notice[] = agent.home === null || agent.readOnly ? [] : [{ kind: 'worktree-restored' }];
  await moveIn(run, worktree, [...notices, ...(await runSetup(run, worktree))]);
  return worktree;
}

async function moveIn(run: AgentRun, worktree: Worktree, notices: Notice[]): Promise<void> {
  await addPromisedRefs(run, worktree);
  // What git refused was only in the old worktree, and the next checkpoint will show no trace of it.
  if (run.agent.strikes.refused?.length && notices.some(({ kind }) => kind === 'worktree-restored'))
    await run.commit(({ tx, agent }) => warnOfRefusals(tx, agent));
  await run.commit(({ tx, agent }) => {
    tx.updateAgent(agent, { home: run.life.id });
    tell(tx, agent, ...notices);
  });
}

export async function addPromisedRefs(run: AgentRun, worktree: Worktree): Promise<void> {
  const { refs } = run.agent;
  if (Object.keys(refs).length === 0) return;
  await run.objects.fetch(Object.values(refs), run.signal);
  await worktree.addRefs(refs);
}

/** Returns once the worktree's files are in the hub. They count only when the caller has recorded the result. */
export async function takeCheckpoint(run: AgentRun, worktree: Worktree, afterCommand: boolean): Promise<Checkpoint> {
  const checkpoint = await worktree.checkpoint(afterCommand);
  const { snapshot, newObjects } = checkpoint;
  if (snapshot.commit !== run.agent.checkpoint.commit) await saveCheckpoint(run, snapshot.commit, newObjects);
  return checkpoint;
}

/** For a checkpoint that has no call of its own, whose result could say what it lacks. */
export function recordAndTell({ tx, agent }: Commit, { snapshot, unsaved }: Checkpoint): void {
  recordCheckpoint(tx, agent, snapshot);
  recordRefusals(tx, agent, unsaved.allRefused);
  const notices = unsavedNotices(unsaved);
  if (notices.length > 0) tell(tx, agent, ...notices);
}

/** The ref is this life's own, so a former holder that still runs cannot move it. */
export function saveCheckpoint(run: AgentRun, commit: string, newObjects?: GitObject[]): Promise<void> {
  return run.objects.save({ ref: `refs/checkpoints/${run.agent.id}/${run.life.id}`, commit, newObjects }, run.signal);
}
