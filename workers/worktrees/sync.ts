import { cleanText } from '../../schema/basics/text.ts';
import { type Change, hasChanges, type Snapshot } from '../../schema/teams/files.ts';
import { runningCommands } from '../../store/agents/commands.ts';
import { nextHandover, type Refresh, recordHandover, recordRefresh } from '../../store/agents/files.ts';
import { commitObject } from '../../workspace/git/git-object.ts';
import { ownMessages, startOfChange } from '../../workspace/git/own-commits.ts';
import { mergeTrees } from '../../workspace/hub/merge.ts';
import type { AgentRun } from '../run/agent-run.ts';
import {
  addPromisedRefs,
  openWorktree,
  recordAndTell,
  saveCheckpoint,
  takeCheckpoint,
  worktreeKey,
} from './agent-worktree.ts';

/**
 * Between steps, brings an agent's files up to date: with its background commands, its subagents and the team's
 * head. The merges work on commits alone; the worktree follows when a tool next needs it.
 */
export async function syncFiles(run: AgentRun): Promise<void> {
  if (run.agent.pinned) await saveBackgroundWork(run);
  while (run.agent.incoming) await absorbSubagent(run);
  while (run.agent.refresh !== null) {
    const refresh = await mergeWithHead(run);
    await run.commit(({ tx, agent }) => recordRefresh(tx, agent, refresh));
  }
}

async function saveBackgroundWork(run: AgentRun): Promise<void> {
  const areAllOver = await run.commit(async ({ tx, agent }) => (await runningCommands(tx, agent)).length === 0);
  // One that was told to stop may still be writing.
  if (areAllOver) await run.life.background.stop(run.agent.id);
  const checkpoint = await takeCheckpoint(run, await openWorktree(run), true);
  await run.commit((commit) => {
    recordAndTell(commit, checkpoint);
    if (areAllOver) commit.tx.updateAgent(commit.agent, { pinned: false });
  });
}

async function absorbSubagent(run: AgentRun): Promise<void> {
  const child = await run.commit(({ tx, agent }) => nextHandover(tx, agent));
  if (!child) return;
  const own = run.agent.checkpoint;
  await run.objects.fetch([own.commit, child.base.commit, child.checkpoint.commit], run.signal);
  const start = await startOfChange(run.objects.repo.git, child);
  const { tree, conflicts } = await mergeTrees(run.objects, start, own.tree, child.checkpoint.tree);
  const messages = await ownMessages(run.objects.repo.git, child, child.base);
  const files = await run.objects.repo.git.list(['diff-tree', '-r', '-z', '--name-only', own.tree, tree]);
  const handover =
    conflicts.length > 0
      ? { child, conflicts }
      : { child, messages, files, merged: await commitMerge(run, tree, own.head) };
  await run.commit(({ tx, agent }) => recordHandover(tx, agent, handover));
  const worktree = run.life.worktrees.take(worktreeKey(run.agent.id));
  if (worktree) await addPromisedRefs(run, worktree);
}

async function mergeWithHead(run: AgentRun): Promise<Refresh> {
  const { base, checkpoint, refresh } = run.agent;
  const { head } = run.team;
  const from: Change = { base, checkpoint };
  const asItIs = { from, to: from, conflicts: [] };
  if (base.commit === head.commit && checkpoint.head === base.head) return asItIs;
  if (base.commit !== head.commit && !hasChanges(from))
    return { from, to: { base: head, checkpoint: head }, conflicts: [] };

  await run.objects.fetch([base.commit, checkpoint.commit, head.commit], run.signal);
  const start = await startOfChange(run.objects.repo.git, from);
  if (base.commit === head.commit && start === base.tree) return asItIs;
  const { tree, conflicts } = await mergeTrees(run.objects, start, checkpoint.tree, head.tree);
  if (conflicts.length > 0 && refresh !== 'force') return { from, to: null, conflicts };
  const to = {
    base: { ...head, subagentMessages: base.subagentMessages },
    checkpoint: await commitMerge(run, tree, await carryMessages(run, from, head)),
  };
  return { from, to, conflicts };
}

/** The agent's commits again, empty, on top of `head`: it sees its whole change as uncommitted, and can still amend. */
async function carryMessages({ objects }: AgentRun, change: Change, head: Snapshot): Promise<string> {
  let tip = head.commit;
  for (const message of await ownMessages(objects.repo.git, change, head)) {
    const commit = commitObject(objects.objectFormat, head.tree, [tip], cleanText(message));
    await objects.add([commit]);
    tip = commit.id;
  }
  return tip;
}

async function commitMerge(run: AgentRun, tree: string, head: string): Promise<Snapshot> {
  const commit = commitObject(run.objects.objectFormat, tree, [head, run.agent.checkpoint.commit], 'Checkpoint');
  await run.objects.add([commit]);
  await saveCheckpoint(run, commit.id);
  return { commit: commit.id, tree, head };
}
