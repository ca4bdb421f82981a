// A sync, pushed commits or a revert that does not land by itself goes to an agent: the lead, or else a task's worker.

import { isDeepStrictEqual } from 'node:util';
import { USER } from '../../schema/agents/agent.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { clip, listSome } from '../../schema/basics/text.ts';
import { type AgentRow, type MendRow, type MergeRow, mends, type TaskRow } from '../../schema/tables/index.ts';
import type { BranchWork } from '../../schema/teams/branch-work.ts';
import { describeCheck } from '../../schema/teams/check.ts';
import { hasChanges } from '../../schema/teams/files.ts';
import { usualTypeOf } from '../agent-types/lookup.ts';
import { stopAgent } from '../agents/end.ts';
import { findAgent, findLead } from '../agents/rows.ts';
import { wake } from '../agents/transitions.ts';
import { tell, withdrawNotices } from '../conversation/news.ts';
import { shelveChanges } from '../files/shelves.ts';
import { excuseLostRace } from '../guards/lost-races.ts';
import { queueMerge } from '../merges/queue.ts';
import { createTask } from '../tasks/create.ts';
import { closeTask } from '../tasks/lifecycle.ts';
import { getTask, isResolved } from '../tasks/rows.ts';
import { noteProgress } from '../teams/progress.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { MEND_NOTICES } from './files.ts';
import { deleteMend, readMends, saveMend } from './rows.ts';

/** `merge` has conflicted, or failed the checks. Asking again for work that is being mended only retries that. */
export async function openMend(tx: TeamTx, { id, subject, check }: MergeRow, work: BranchWork): Promise<void> {
  const same = (await readMends(tx.db, tx.team)).find((mend) => isDeepStrictEqual(mend.work, work));
  if (same) return retry(tx, same);
  const failures = check && describeCheck(check);
  await tx.insert(mends).values({ id, teamId: tx.team.id, work, subject, head: tx.team.head.commit, failures });
  tx.updateTeam({ hasMends: true });
}

const taskOf = async (tx: TeamTx, { taskId }: MendRow): Promise<TaskRow | undefined> =>
  taskId === null ? undefined : getTask(tx, taskId);

/** One mend at a time has an agent, since a second would resolve the same conflicts again. */
export async function settleMends(tx: TeamTx): Promise<void> {
  if (!tx.team.hasMends || tx.team.ended) return;
  const open = await readMends(tx.db, tx.team);
  if (open.length === 0) return tx.updateTeam({ hasMends: false });
  const waiting: MendRow[] = [];
  let isOneUnderWay = false;
  for (const mend of open) {
    const task = await taskOf(tx, mend);
    if (task && isResolved(task)) await deleteMend(tx, mend);
    else if (!task && mend.agent === null) waiting.push(mend);
    else if (task?.status !== 'failed') isOneUnderWay = true;
  }
  if (isOneUnderWay || waiting.length === 0) return;

  const lead = await findLead(tx);
  const writer = lead?.readOnly ? undefined : lead;
  // Whatever else it has in hand would land inside the merge commit.
  if (writer && (writer.status !== 'idle' || writer.taskId !== null || hasChanges(writer))) return;
  const next = waiting.find(({ head }) => head === tx.team.head.commit);
  if (!next) for (const mend of waiting) await queueAgain(tx, mend);
  else if (writer) await giveToLead(tx, next, writer);
  else await putOnBoard(tx, next);
}

/** The head has moved while it waited, so it may need no agent any more. */
async function queueAgain(tx: TeamTx, mend: MendRow): Promise<void> {
  await deleteMend(tx, mend);
  await queueMerge(tx, { work: mend.work, agent: USER, subject: mend.subject });
}

async function giveToLead(tx: TeamTx, mend: MendRow, lead: AgentRow): Promise<void> {
  await saveMend(tx, mend, { agent: lead.name });
  excuseLostRace(tx, lead);
  noteProgress(tx);
  await wake(tx, lead);
}

async function putOnBoard(tx: TeamTx, mend: MendRow): Promise<TaskRow> {
  const problem = mend.failures === null ? 'conflicts with the team branch' : "fails the team's checks";
  const description = `"${mend.subject}" ${problem}. It is in your files as far as git could take it. Finish it.`;
  const task = await createTask(tx, { subject: mend.subject, description, agentType: await usualTypeOf(tx) });
  await saveMend(tx, mend, { agent: null, taskId: task.id });
  return task;
}

/** The lead goes on without it. It becomes a failed task, which a person can retry or delete like any other. */
export async function takeFromLead(tx: TeamTx, mend: MendRow, lead: AgentRow, cause: string): Promise<void> {
  const task = await putOnBoard(tx, mend);
  const result = [cause, lead.result && `${lead.name} said: ${lead.result}`].filter(Boolean).join(' ');
  await closeTask(tx, task, 'failed', result, { owner: lead.name, dispatched: true });
  await setAside(tx, mend, lead, 'It did not land, and is left to the user.', task.id);
}

async function setAside(tx: TeamTx, mend: MendRow, lead: AgentRow, reason: string, taskId?: number): Promise<void> {
  if (lead.base.mend?.id !== mend.id) return;
  await shelveChanges(tx, lead, reason, taskId);
  withdrawNotices(tx, lead, MEND_NOTICES);
  tell(tx, lead, { kind: 'mend-withdrawn', subject: mend.subject, reason });
}

/** The work is no longer wanted, so whoever has it stops. */
export async function withdrawMend(tx: TeamTx, mend: MendRow, reason: string): Promise<void> {
  await deleteMend(tx, mend);
  const task = await taskOf(tx, mend);
  const holder = await findAgent(tx, task?.status === 'in_progress' ? task.owner : mend.agent);
  if (!task) return holder && setAside(tx, mend, holder, reason);
  await closeTask(tx, task, 'deleted', reason);
  if (holder && roleOf(holder).hasOneJob) await stopAgent(tx, holder, reason);
}

async function retry(tx: TeamTx, mend: MendRow): Promise<void> {
  const task = await taskOf(tx, mend);
  if (task?.status === 'failed') await closeTask(tx, task, 'pending', null, { owner: null, dispatched: false });
}

export async function retryMends(tx: TeamTx): Promise<void> {
  for (const mend of await readMends(tx.db, tx.team)) await retry(tx, mend);
}

/** Why the team stalls, if an agent has failed at a mend. */
export async function describeFailedMends(tx: TeamTx): Promise<string | null> {
  const failed: TaskRow[] = [];
  for (const mend of await readMends(tx.db, tx.team)) {
    const task = await taskOf(tx, mend);
    if (task?.status === 'failed') failed.push(task);
  }
  if (failed.length === 0) return null;
  const causes = failed.map(
    ({ subject, owner, result }) =>
      `"${subject}" did not land, and ${owner} could not mend it: ${clip(result ?? 'no reason given', 400).replace(/\.$/, '')}.`,
  );
  const tasks = listSome(failed.map(({ id }) => `task ${id}`));
  return `${causes.join(' ')} Resume the team to try again, or delete ${tasks} to go without it.`;
}
