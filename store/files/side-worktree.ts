// An agent's files are a pair of commits, so a side worktree is no second folder: it is the pair to go back to.

import { roleOf } from '../../schema/agents/roles.ts';
import { invalid } from '../../schema/basics/errors.ts';
import { listSome } from '../../schema/basics/text.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { hasChanges, type SideWorktree } from '../../schema/teams/files.ts';
import type { Shelf } from '../../schema/teams/merge.ts';
import { activeSubagents } from '../agents/rows.ts';
import { runningCommands } from '../commands/rows.ts';
import { continueTurn, tell } from '../conversation/news.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { shareRefs } from './checkpoints.ts';
import { addShelf } from './shelves.ts';

export type ExitAction = 'merge' | 'keep' | 'drop';

export function hasExperimented(agent: AgentRow): boolean {
  const side = agent.sideWorktree;
  if (!side || agent.checkpoint.tree === side.checkpoint.tree) return false;
  // With no changes on either side, only the team's head has moved.
  return hasChanges(agent) || hasChanges(side);
}

/** What a command or a subagent writes later would end up on the wrong side. */
async function assertNoOtherWriter(tx: TeamTx, agent: AgentRow): Promise<void> {
  const subagents = (await activeSubagents(tx, agent)).filter(({ readOnly }) => !readOnly);
  const writers = [...subagents, ...(await runningCommands(tx, agent))].map(({ name }) => name);
  if (writers.length > 0)
    throw invalid(`These may still change your files: ${listSome(writers)}. Wait for them, or stop them first.`);
  if (agent.pinned) throw invalid('A command has just ended, and its files are not saved yet. Try again.');
}

export function assertNoSideWorktree({ sideWorktree }: AgentRow): void {
  if (sideWorktree) throw invalid(`You are in the side worktree ${sideWorktree.name}. Call ExitWorktree first.`);
}

export async function enterSideWorktree(tx: TeamTx, agent: AgentRow, name: string): Promise<void> {
  assertNoSideWorktree(agent);
  await assertNoOtherWriter(tx, agent);
  const { base, checkpoint, conflicts } = agent;
  tx.updateAgent(agent, { sideWorktree: { name, base, checkpoint, conflicts } });
}

/** Returns the shelf that holds the experiment, unless it was merged or changed nothing. */
export async function exitSideWorktree(tx: TeamTx, agent: AgentRow, how: ExitAction): Promise<Shelf | null> {
  const side = agent.sideWorktree;
  if (!side) throw invalid('You are not in a side worktree, so there is nothing to leave.');
  await assertNoOtherWriter(tx, agent);
  if (how !== 'merge') return goBack(tx, agent, side, how === 'keep' ? 'kept' : 'dropped');
  tx.updateAgent(agent, { sideWorktree: null });
  return null;
}

/** A turn has ended inside one. The agent gets one reminder; after that the experiment is kept, and does not land. */
export async function concludeInSideWorktree(tx: TeamTx, agent: AgentRow, side: SideWorktree): Promise<void> {
  if (hasExperimented(agent) && !side.reminded && !agent.shutdownAgreed) {
    continueTurn(tx, agent, { kind: 'side-worktree-open', name: side.name });
    return tx.updateAgent(agent, { sideWorktree: { ...side, reminded: true } });
  }
  const shelf = await goBack(tx, agent, side, 'left open');
  tell(tx, agent, { kind: 'side-worktree-closed', name: side.name, ref: shelf?.ref ?? 'none' });
}

async function goBack(
  tx: TeamTx,
  agent: AgentRow,
  { name, base, checkpoint, conflicts }: SideWorktree,
  fate: 'kept' | 'dropped' | 'left open',
): Promise<Shelf | null> {
  const shelf = hasExperimented(agent)
    ? await addShelf(tx, agent, agent.checkpoint.commit, `The side worktree ${name} was ${fate}.`)
    : null;
  if (shelf && fate !== 'dropped') shareRefs(tx, agent, { [shelf.ref]: shelf.commit });
  // The team's head may have moved meanwhile.
  const refresh = roleOf(agent).worksForParent ? null : 'try';
  tx.updateAgent(agent, { sideWorktree: null, base, checkpoint, conflicts, refresh });
  return shelf;
}
