import { isActive, USER } from '../../schema/agents/agent.ts';
import { answerEndsTask, roleOf } from '../../schema/agents/roles.ts';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import type { JsonObject } from '../../schema/basics/fields.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import type { AgentRow, TaskRow } from '../../schema/tables/index.ts';
import { hasChanges } from '../../schema/teams/files.ts';
import type { UpdateTask } from '../../schema/teams/task.ts';
import { stopAgent } from '../agents/end.ts';
import { findAgent, getAgent } from '../agents/rows.ts';
import { countSpawn } from '../agents/spawn.ts';
import { wake } from '../agents/transitions.ts';
import { tell } from '../conversation/news.ts';
import { peekAtMail } from '../mail/inbox.ts';
import { assertTeamLives } from '../teams/progress.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { takeAsAnswer } from './answers.ts';
import { attemptsAfter, countRetry } from './attempts.ts';
import { rewire, toIds } from './graph.ts';
import { assertUnblocked, closeTask, getOwner, outputSchemaProblem, startTask, tellOfAssignment } from './lifecycle.ts';
import { giveToType, typeForRetry } from './new-agent.ts';
import { forgetOffer, rememberOffer, renewOffers } from './offers.ts';
import { getTask, saveTask } from './rows.ts';

/** `actor` is the agent that asks; without one, it is a client. */
export async function updateTask(tx: TeamTx, id: string, request: UpdateTask, actor?: AgentRow): Promise<TaskRow> {
  assertTeamLives(tx);
  const task = await getTask(tx, id);
  const { status, version, metadata, addBlockedBy, removeBlockedBy, note, ...fields } = request;
  if (version !== undefined && version !== task.version) {
    throw new MusterError('stale_version', `Task ${id} is at version ${task.version}, not ${version}.`);
  }
  if (task.status === 'deleted') throw new MusterError('task_closed', `Task ${id} has been deleted.`);
  if (note !== undefined) fields.description = withNote(fields.description ?? task.description, note);
  const type = fields.agentType ?? (actor ? null : await typeForRetry(tx, task, request));
  if (type) Object.assign(fields, await giveToType(tx, task, type, request));
  const changesHands = fields.owner !== undefined && fields.owner !== task.owner;
  const hasNewWords = isReworded(task, fields);
  const holder = task.status === 'in_progress' ? task.owner : null;
  if (actor && (changesHands || status !== undefined)) assertMayMove(task, actor);
  if (actor && hasNewWords) assertMayReword(tx, task, actor);
  if (changesHands && fields.owner) forgetOffer(tx, await getOwner(tx, fields.owner), task.id);

  const changes: Partial<TaskRow> = {
    ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)),
    ...(metadata && { metadata: mergeMetadata(task.metadata, metadata) }),
    ...(await rewire(tx, task, toIds(addBlockedBy), toIds(removeBlockedBy))),
  };
  const target = status ?? (task.status === 'in_progress' && changesHands ? 'pending' : task.status);
  // A new result for a completed task is checked like the first.
  const staysPut = target === task.status && status !== 'pending' && !(target === 'completed' && 'result' in changes);
  if (target === 'in_progress') await moveIntoProgress(tx, task, changes, actor, status !== undefined);
  else if (staysPut) await saveTask(tx, task, changes);
  else await moveOutOfProgress(tx, task, target, changes, actor);
  if (hasNewWords && holder !== null && holder !== actor?.name) await tellOfNewWords(tx, task, holder);
  return task;
}

/** In the description, a note also reaches the reviewer and external members, and outlasts a compaction. */
function withNote(description: string, note: string): string {
  const noted = [description, `Note: ${note}`].filter(Boolean).join('\n\n');
  if (noted.length <= LIMITS.textChars) return noted;
  throw new MusterError('too_large', `note: takes the description over the limit of ${LIMITS.textChars} characters.`);
}

/** Otherwise it would finish the task as it was, and be reviewed against the task as it is. */
async function tellOfNewWords(tx: TeamTx, task: TaskRow, name: string): Promise<void> {
  const holder = await getAgent(tx, name);
  if (holder.taskId !== task.id) return;
  tell(tx, holder, { kind: 'task-reworded', taskId: task.id, subject: task.subject, description: task.description });
  await wake(tx, holder);
}

function assertMayMove(task: TaskRow, actor: AgentRow): void {
  if (task.owner === null || task.owner === actor.name || roleOf(actor).leads || task.status === 'failed') return;
  throw new MusterError('task_taken', `Task ${task.id} is taken: it is ${task.status} and belongs to ${task.owner}.`);
}

const isReworded = (task: TaskRow, { subject = task.subject, description = task.description }: UpdateTask): boolean =>
  subject !== task.subject || description !== task.description;

/** A change is reviewed against its task, so its author must not be able to ask less of itself. */
function assertMayReword({ team }: TeamTx, task: TaskRow, actor: AgentRow): void {
  const { isExternal, leads } = roleOf(actor);
  if (team.settings.review === null || isExternal || task.creator === actor.name) return;
  if (leads && task.owner !== actor.name) return;
  throw new MusterError(
    'forbidden',
    `Changes are reviewed against their task, so you cannot reword task ${task.id}. Ask whoever made it.`,
  );
}

/** A null removes its key. */
function mergeMetadata(current: JsonObject, changes: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries({ ...current, ...changes }).filter(([key]) => changes[key] !== null));
}

async function moveIntoProgress(
  tx: TeamTx,
  task: TaskRow,
  changes: Partial<TaskRow>,
  actor: AgentRow | undefined,
  isClaim: boolean,
): Promise<void> {
  const name = changes.owner ?? actor?.name ?? task.owner ?? USER;
  if (task.status === 'in_progress' && (!isClaim || name === task.owner)) {
    if ((changes.openBlockers ?? 0) > task.openBlockers) await assertCanWait(tx, task);
    return saveTask(tx, task, changes);
  }
  const owner = await getOwner(tx, name);
  await startTask(tx, task, owner, changes);
  if (owner !== actor) await tellOfAssignment(tx, task, owner);
}

/** Some holders complete a task without a further look at its blockers, so they cannot be given one in mid-course. */
async function assertCanWait(tx: TeamTx, task: TaskRow): Promise<void> {
  const holder = await findAgent(tx, task.owner);
  if (!holder || !(answerEndsTask(holder) || holder.waitingOn === 'merge')) return;
  throw new MusterError(
    'task_taken',
    `${holder.name} has already started task ${task.id}. To have it start over after its blockers, set it to pending in the same call.`,
  );
}

async function moveOutOfProgress(
  tx: TeamTx,
  task: TaskRow,
  status: Exclude<TaskRow['status'], 'in_progress'>,
  changes: Partial<TaskRow>,
  actor: AgentRow | undefined,
): Promise<void> {
  const holder = task.status === 'in_progress' ? await findAgent(tx, task.owner) : undefined;
  const result = changes.result ?? (task.status === 'failed' ? null : task.result);
  if (status === 'completed') {
    await assertCompletable(tx, { ...task, ...changes }, result);
    // An owner may have done the work without claiming the task first.
    const owner = task.status === 'completed' ? undefined : await findAgent(tx, task.owner);
    if (owner && hasChanges(owner) && (owner.taskId ?? task.id) === task.id) {
      throw new MusterError(
        'task_unlanded',
        `${owner.name} has changes for task ${task.id} that have not landed. Only it can complete the task.`,
      );
    }
  }
  const reopening =
    status === 'pending' &&
    (await reopen(tx, { ...task, openBlockers: changes.openBlockers ?? task.openBlockers }, actor));
  const isTakenAway = holder !== undefined && holder !== actor && status === 'failed';
  const marked = isTakenAway && { attempts: attemptsAfter(task, result, { wasTakenAway: true }) };
  await closeTask(tx, task, status, result, { ...reopening, ...marked, ...changes });
  if (!holder || roleOf(holder).isExternal) return;
  if (holder === actor) return status === 'failed' ? lookForAnswer(tx, task, holder) : undefined;

  if (roleOf(holder).hasOneJob && isActive(holder) && status !== 'completed') {
    await stopAgent(tx, holder, `Task ${task.id} became ${status}.`, actor?.name);
  } else {
    tell(tx, holder, { kind: 'task-moved', taskId: task.id, status });
  }
}

/** The answer to its question may have come while it was giving up. */
async function lookForAnswer(tx: TeamTx, task: TaskRow, holder: AgentRow): Promise<void> {
  for (const message of await peekAtMail(tx, holder)) await takeAsAnswer(tx, holder, message);
  Object.assign(task, await getTask(tx, task.id));
}

/**
 * Returns the changes that put a task back on the board. An agent that gives up its own task does not get it again,
 * and no new agent is started for it, or the task would go round for ever. It is different when the task is to wait for a blocker.
 */
async function reopen(tx: TeamTx, task: TaskRow, actor: AgentRow | undefined): Promise<Partial<TaskRow>> {
  const released = task.status === 'pending' ? {} : { owner: null };
  if (actor?.name === task.owner && !roleOf(actor).leads && task.status !== 'pending' && task.openBlockers === 0) {
    rememberOffer(tx, actor, task.id);
    return released;
  }
  if (actor && task.status !== 'pending' && !countRetry(tx, actor, task.id)) {
    throw new MusterError(
      'limit_reached',
      `You have reopened task ${task.id} ${LIMITS.taskRetries} times. Leave it, and report why it does not succeed.`,
    );
  }
  if (actor && task.agentType && task.dispatched) countSpawn(tx);
  if (!actor || roleOf(actor).leads) await renewOffers(tx, task.id);
  return { ...released, dispatched: false };
}

export async function assertCompletable(tx: TeamTx, task: TaskRow, result: string | null): Promise<void> {
  await assertUnblocked(tx, task);
  const problem = outputSchemaProblem(task, result);
  if (!problem) return;
  const schema = JSON.stringify(task.outputSchema);
  throw invalid(`result: ${problem}. Task ${task.id} needs JSON that matches ${schema}`);
}
