import { and } from 'drizzle-orm';
import type { AgentRow } from '../../schema/tables/index.ts';
import { selectAgents, whereNotEnded, whereRole } from '../agents/rows.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

// An agent is woken for a task once. Otherwise one that turns a task down, or hands it back, would be woken for ever.

export function rememberOffer(tx: TeamTx, agent: AgentRow, taskId: number): void {
  if (!agent.offered.includes(taskId)) tx.updateAgent(agent, { offered: [...agent.offered, taskId] });
}

export function forgetOffer(tx: TeamTx, agent: AgentRow, taskId: number | null): void {
  if (taskId === null || !agent.offered.includes(taskId)) return;
  tx.updateAgent(agent, { offered: agent.offered.filter((id) => id !== taskId) });
}

/** Gives everyone who has passed on a task, or with no `taskId` on any, another chance at it. */
export async function renewOffers(tx: TeamTx, taskId?: number): Promise<void> {
  const mayHoldTasks = whereRole({ isExternal: false, worksForParent: false });
  for (const agent of await selectAgents(tx, and(whereNotEnded, mayHoldTasks))) {
    for (const id of taskId === undefined ? agent.offered : [taskId]) forgetOffer(tx, agent, id);
  }
}
