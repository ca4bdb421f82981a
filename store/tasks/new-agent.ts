// Giving a task that is already on the board to a new agent.

import { and, ne, not, or } from 'drizzle-orm';
import { USER } from '../../schema/agents/agent.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { invalid } from '../../schema/basics/errors.ts';
import { agents, type TaskRow } from '../../schema/tables/index.ts';
import type { UpdateTask } from '../../schema/teams/task.ts';
import { findCurrentType, getAgentType } from '../agent-types/lookup.ts';
import { findAgent, selectAgents, whereNotEnded, whereRole, whereTeammate } from '../agents/rows.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { OWNER_OR_TYPE } from './create.ts';

/** A task that has ended keeps its owner as a record, and one that has a worker of this type keeps that too. */
export async function giveToType(
  tx: TeamTx,
  task: TaskRow,
  type: string,
  request: UpdateTask,
): Promise<Partial<TaskRow>> {
  if (request.owner) throw invalid(OWNER_OR_TYPE);
  if (request.status === 'in_progress') throw invalid('A task with an agentType is started by its new agent.');
  const { name: agentType } = await getAgentType(tx, type);
  const status = request.status ?? task.status;
  const holder = status === 'in_progress' ? await findAgent(tx, task.owner) : undefined;
  const isAtIt = holder !== undefined && roleOf(holder).hasOneJob && holder.type === agentType;
  const needsAgent = status === 'pending' || (status === 'in_progress' && !isAtIt);
  return { agentType, ...(needsAgent && { owner: null, dispatched: false }) };
}

const whereMayTakeTasks = or(
  whereRole({ leads: true }),
  and(whereTeammate, not(agents.readOnly)),
  and(whereRole({ isExternal: true }), ne(agents.name, USER)),
);

/** A plain retry that no member could take would only stall the team again, so it goes to the like of its last agent. */
export async function typeForRetry(tx: TeamTx, task: TaskRow, request: UpdateTask): Promise<string | null> {
  const namesNoOne = request.owner === undefined && request.agentType === undefined && task.agentType === null;
  if (task.status !== 'failed' || request.status !== 'pending' || !namesNoOne) return null;
  const last = await findAgent(tx, task.owner);
  if (!last || roleOf(last).isExternal) return null;
  if ((await selectAgents(tx, and(whereNotEnded, whereMayTakeTasks), 1)).length > 0) return null;
  return (await findCurrentType(tx, last.type))?.name ?? null;
}
