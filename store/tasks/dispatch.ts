import { and, eq, inArray, isNotNull, isNull, not, or } from 'drizzle-orm';
import { type AgentRow, agents, type TaskRow, tasks } from '../../schema/tables/index.ts';
import { getPromisedType } from '../agent-types/lookup.ts';
import { findAgent, selectAgents, whereActive, whereRole, whereTeammate } from '../agents/rows.ts';
import { freeName, insertAgent } from '../agents/spawn.ts';
import { wake } from '../agents/transitions.ts';
import { tell } from '../conversation/news.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { awaitsResults, startTask, tellOfAssignment } from './lifecycle.ts';
import { rememberOffer } from './offers.ts';
import { selectTasks, whereReady } from './rows.ts';

/** Each agent that a pass wakes causes another pass, so a small window still reaches everything. */
const WINDOW = 200;

/** Finds someone for each ready task, so that no agent has to poll the board. */
export async function dispatchTasks(tx: TeamTx): Promise<void> {
  if (tx.team.ended || tx.team.lastTaskId === 0) return;
  const needsWorker = and(whereReady, isNotNull(tasks.agentType), not(tasks.dispatched), isNull(tasks.owner));
  for (const task of await selectTasks(tx, needsWorker))
    if (!(await awaitsResults(tx, task))) await startWorker(tx, task);
  await wakeOwners(tx);
  await offerUnownedTasks(tx);
}

async function startWorker(tx: TeamTx, task: TaskRow): Promise<void> {
  const creator = await findAgent(tx, task.creator);
  const worker = await insertAgent(tx, {
    creator,
    permissionMode: creator?.modeBeforePlan ?? creator?.permissionMode,
    name: await freeName(tx, `task-${task.id}`, true),
    role: 'worker',
    type: await getPromisedType(tx, task.agentType ?? ''),
    description: task.subject,
  });
  await startTask(tx, task, worker);
  await tellOfAssignment(tx, task, worker);
}

const whereFree = and(
  or(inArray(agents.status, ['idle', 'completed']), eq(agents.waitingOn, 'background')),
  whereRole({ isExternal: false }),
  isNull(agents.taskId),
  isNull(agents.shutdownAt),
  not(agents.held),
);

async function wakeOwners(tx: TeamTx): Promise<void> {
  const ownsReadyTask = inArray(
    agents.name,
    tx.db
      .select({ owner: tasks.owner })
      .from(tasks)
      .where(and(eq(tasks.teamId, tx.team.id), whereReady, isNotNull(tasks.owner))),
  );
  for (const owner of await selectAgents(tx, and(whereFree, ownsReadyTask))) {
    const owned = await selectTasks(tx, and(whereReady, eq(tasks.owner, owner.name)), WINDOW);
    const task = owned.find(({ id }) => !owner.offered.includes(id));
    if (task) await offer(tx, task, owner);
  }
}

/** A task that names no one is taken to need writing. It is offered to one teammate at a time, once to each. */
async function offerUnownedTasks(tx: TeamTx): Promise<void> {
  const isAble = and(whereTeammate, eq(agents.status, 'idle'), not(agents.readOnly));
  const idle = await selectAgents(tx, and(whereFree, isAble), WINDOW);
  if (idle.length === 0) return;
  const onOffer = new Set(
    (await selectAgents(tx, and(whereActive, isNotNull(agents.offer)))).map((agent) => agent.offer),
  );
  for (const task of await selectTasks(tx, and(whereReady, isNull(tasks.owner), isNull(tasks.agentType)), WINDOW)) {
    const taker = onOffer.has(task.id)
      ? undefined
      : idle.find((agent) => agent.status === 'idle' && !agent.offered.includes(task.id));
    if (taker) await offer(tx, task, taker);
  }
}

async function offer(tx: TeamTx, task: TaskRow, agent: AgentRow): Promise<void> {
  if (agent.readOnly) {
    await startTask(tx, task, agent);
    return tellOfAssignment(tx, task, agent);
  }
  tx.updateAgent(agent, { offer: task.id });
  rememberOffer(tx, agent, task.id);
  if (task.outputSchema && !agent.outputSchema)
    tell(tx, agent, { kind: 'task-output', taskId: task.id, schema: task.outputSchema });
  tell(tx, agent, { kind: 'task-ready', taskId: task.id, subject: task.subject, description: task.description });
  await wake(tx, agent);
}
