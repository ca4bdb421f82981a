import { invalid } from '../../schema/basics/errors.ts';
import { type AgentRow, type TaskRow, tasks } from '../../schema/tables/index.ts';
import type { CreateTask } from '../../schema/teams/task.ts';
import { getAgentType } from '../agent-types/lookup.ts';
import { countSpawn } from '../agents/spawn.ts';
import { only } from '../store.ts';
import { noteFirstWork } from '../teams/goal.ts';
import { assertTeamLives } from '../teams/progress.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { countOpen, linkBlockers, toIds } from './graph.ts';
import { getOwner } from './lifecycle.ts';
import { getTasks, reportTask } from './rows.ts';

export const OWNER_OR_TYPE = 'Give a task an owner or an agentType, not both: the type starts its own owner.';

/** `actor` is the agent that asks; without one, it is a client. */
export async function createTask(tx: TeamTx, request: CreateTask, actor?: AgentRow): Promise<TaskRow> {
  assertTeamLives(tx);
  if (request.owner && request.agentType) throw invalid(OWNER_OR_TYPE);
  if (request.owner) await getOwner(tx, request.owner);
  if (actor && request.agentType) countSpawn(tx);
  const blockers = await getTasks(tx, toIds(request.blockedBy));
  tx.updateTeam({ lastTaskId: tx.team.lastTaskId + 1, hasWork: true });
  if (!actor) noteFirstWork(tx, request.subject);
  const inserted = await tx
    .insert(tasks)
    .values({
      ...request,
      teamId: tx.team.id,
      id: tx.team.lastTaskId,
      description: request.description ?? '',
      status: 'pending',
      agentType: request.agentType && (await getAgentType(tx, request.agentType)).name,
      blockedBy: blockers.map(({ id }) => id),
      blocks: [],
      creator: actor?.name,
      openBlockers: countOpen(blockers),
      metadata: request.metadata ?? {},
      createdAt: tx.now,
      updatedAt: tx.now,
    })
    .returning();
  const task = only(inserted);
  reportTask(tx, 'task.created', task);
  await linkBlockers(tx, task.id, blockers);
  return task;
}
