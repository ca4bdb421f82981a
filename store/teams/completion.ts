import { and, eq, inArray, isNull, ne, or } from 'drizzle-orm';
import { LEAD, USER } from '../../schema/agents/agent.ts';
import type { Notice } from '../../schema/agents/notice.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { checkOutput } from '../../schema/basics/output-schema.ts';
import { clip, counted, listSome } from '../../schema/basics/text.ts';
import { type AgentRow, agents, type TaskRow, type TeamRow, tasks } from '../../schema/tables/index.ts';
import { describeCheck } from '../../schema/teams/check.ts';
import { isUnclaimed } from '../../schema/teams/task-state.ts';
import type { StalledOn } from '../../schema/teams/team.ts';
import { rejectOutput } from '../agents/conclude.ts';
import { hasOutage } from '../agents/outage.ts';
import { findLead, selectAgents, whereNotEnded, whereRole } from '../agents/rows.ts';
import { enqueue } from '../agents/transitions.ts';
import { hasPendingApproval } from '../approvals/rows.ts';
import { wakeFundable } from '../budget/funding.ts';
import { checkOfHead } from '../checks/verdict.ts';
import { tell } from '../conversation/news.ts';
import { requestRefresh } from '../files/checkpoints.ts';
import { setStrikes } from '../guards/strikes.ts';
import { describeFailedMends } from '../mends/lifecycle.ts';
import { ALL, openMerges, queueMerge, whereBlockedOnChecks } from '../merges/queue.ts';
import { hasSchedules, waitsForOwnTimer } from '../schedules/mail.ts';
import { awaitsAnswer } from '../tasks/answers.ts';
import { describeLostWork, putLostWorkOnBoard } from '../tasks/lost-work.ts';
import { selectTasks, whereReady } from '../tasks/rows.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { reasonOfMerge } from '../views.ts';
import { badBaseOf, isStoppedByBase } from './halt.ts';
import { type DerivedStatus, RUNNING } from './status.ts';

const stalled = (stalledOn: StalledOn, reason: string): DerivedStatus => ({ status: 'stalled', reason, stalledOn });

/** Whether agents wait for something that must come from outside the team. */
export async function statusWhenHeld(tx: TeamTx): Promise<DerivedStatus | null> {
  const unfunded = tx.team.settings.maxBudgetUsd === null ? null : await wakeFundable(tx);
  if (unfunded?.woken) return RUNNING;
  if (await hasPendingApproval(tx)) return { status: 'waiting', reason: 'approval' };
  if (await hasOutage(tx)) return { status: 'waiting', reason: 'model' };
  return unfunded?.waiting ? { status: 'waiting', reason: 'budget' } : null;
}

/**
 * Nothing in the team is moving. Either it is complete, or one last push sets it running (a reminder to the lead,
 * the final `verify`), or the answer says what it is stuck on.
 */
export async function statusWhenQuiet(tx: TeamTx): Promise<DerivedStatus> {
  const held = await statusWhenHeld(tx);
  if (held) return held;
  const lead = await findLead(tx);
  return (
    (await blockedMerges(tx)) ??
    (await confirmWarmPass(tx)) ??
    (await stuckAgents(tx)) ??
    (await failedMends(tx)) ??
    (await unfinishedTasks(tx, lead)) ??
    (tx.team.trouble ? stalled('failure', tx.team.trouble) : null) ??
    (await finalVerification(tx, lead)) ??
    (await timerAhead(tx)) ??
    (await leadOutput(tx, lead)) ?? { status: 'completed', reason: await describeLostWork(tx) }
  );
}

const TRY_AGAIN = 'Mend the cause, and resume the team.';
const asSentence = (text: string): string => text.replace(/[.:]?$/, '.');

export function statusOnBadBase(team: TeamRow): DerivedStatus | null {
  const check = isStoppedByBase(team) && badBaseOf(team);
  if (!check) return null;
  return stalled(
    'base',
    check.outcome === 'failed'
      ? `verify fails on the base: ${asSentence(check.reason)} Mend the base and sync, or set onRedBase to "land" to go on unverified.`
      : `The checks could not run on the base: ${asSentence(check.reason)} ${TRY_AGAIN}`,
  );
}

async function blockedMerges(tx: TeamTx): Promise<DerivedStatus | null> {
  const blocked = await openMerges(tx, whereBlockedOnChecks, ALL);
  const [first] = blocked;
  if (!first) return null;
  const cause = `${first.check ? 'the checks could not run: ' : ''}${reasonOfMerge(first)}`;
  return stalled(
    'merge',
    `${counted(blocked.length, 'change')} cannot land, because ${asSentence(cause)} ${TRY_AGAIN}`,
  );
}

/** Only a person may decide to go without someone's commits, so the lead is not asked. */
async function failedMends(tx: TeamTx): Promise<DerivedStatus | null> {
  const reason = await describeFailedMends(tx);
  return reason === null ? null : stalled('mend', reason);
}

export async function timerAhead(tx: TeamTx): Promise<DerivedStatus | null> {
  return (await hasSchedules(tx)) ? { status: 'waiting', reason: 'timer' } : null;
}

function remind(tx: TeamTx, lead: AgentRow, notice: Notice): DerivedStatus {
  tell(tx, lead, notice);
  requestRefresh(tx, lead);
  enqueue(tx, lead);
  return RUNNING;
}

async function stuckAgents(tx: TeamTx): Promise<DerivedStatus | null> {
  const stuck = await selectAgents(tx, or(agents.held, eq(agents.status, 'waiting')), 50);
  const held = stuck.filter((agent) => agent.held).map(({ name }) => name);
  if (held.length > 0) {
    return stalled(
      'mail',
      `Mail went back and forth with no change to files or tasks, so it no longer wakes ${listSome(held)}. Send a message or resume the team to go on.`,
    );
  }
  if (stuck.length === 0) return null;
  const waits = stuck.map(({ name, waitingFor }) => `${name} waits for ${waitingFor}`);
  return stalled('agents', `Agents wait on each other: ${listSome(waits)}. Stop one of them to go on.`);
}

async function unfinishedTasks(tx: TeamTx, lead: AgentRow | undefined): Promise<DerivedStatus | null> {
  if (lead) await putLostWorkOnBoard(tx, lead);
  if (tx.team.lastTaskId === 0) return null;
  if (await externalMemberCanAct(tx)) return { status: 'waiting', reason: 'external' };
  const causes = await selectTasks(tx, or(whereReady, inArray(tasks.status, ['in_progress', 'failed'])), 20);
  if (causes.length === 0) return null;

  const list = causes.map(describeObstacle).join('; ');
  // An agent that has set itself a timer has not forgotten its work.
  if (!lead || tx.team.leadRemindedAt === tx.team.progress || (await waitsForOwnTimer(tx))) {
    return (
      (await timerAhead(tx)) ?? stalled('tasks', `${list}${list.endsWith('?') ? '' : '.'} ${await waysOn(tx, causes)}`)
    );
  }
  tx.updateTeam({ leadRemindedAt: tx.team.progress });
  return remind(tx, lead, { kind: 'tasks-unfinished', tasks: list });
}

async function waysOn(tx: TeamTx, causes: TaskRow[]): Promise<string> {
  const ways = causes.some(isUnclaimed)
    ? 'Add an agent to take a task, set one to pending to try it again, give it another owner, or delete it.'
    : 'Set a task to pending to try it again, give it another owner, or delete it.';
  for (const task of causes) {
    if (await awaitsAnswer(tx, task))
      return `${ways} To answer ${task.owner} and let it go on: muster send ${tx.team.name} --to ${task.owner} TEXT`;
  }
  return ways;
}

/** An external member holds a task that it can work on, or could claim one. */
export async function externalMemberCanAct(tx: TeamTx): Promise<boolean> {
  const isExternal = and(whereRole({ isExternal: true }), whereNotEnded);
  const [claimant] = await selectAgents(tx, and(isExternal, ne(agents.name, USER)), 1);
  if (claimant && (await selectTasks(tx, and(whereReady, isNull(tasks.owner), isNull(tasks.agentType)), 1)).length > 0)
    return true;
  const externals = tx.db
    .select({ name: agents.name })
    .from(agents)
    .where(and(eq(agents.teamId, tx.team.id), isExternal));
  return (
    (await selectTasks(tx, and(or(whereReady, eq(tasks.status, 'in_progress')), inArray(tasks.owner, externals)), 1))
      .length > 0
  );
}

function describeObstacle(task: TaskRow): string {
  const name = `Task ${task.id} ("${clip(task.subject, 60)}")`;
  if (task.status === 'failed')
    return `${name} failed${task.result ? `: ${clip(task.result, 400).replace(/\.$/, '')}` : ''}`;
  if (task.status === 'in_progress') return `${name} is in progress, but ${task.owner} has stopped working on it`;
  if (task.owner) return `${name} is ready, but its owner ${task.owner} has not started it`;
  if (task.agentType) return `${name} has lost its agent`;
  return `${name} is ready, but no one has taken it`;
}

async function queueLastCheck(tx: TeamTx): Promise<DerivedStatus> {
  await queueMerge(tx, { work: { kind: 'check' }, agent: LEAD, subject: 'Verify the head' });
  return RUNNING;
}

/** A team that stalls is read by a person too, who will believe its `verified`. */
async function confirmWarmPass(tx: TeamTx): Promise<DerivedStatus | null> {
  const check = checkOfHead(tx.team);
  return check?.outcome === 'passed' && !check.fresh ? queueLastCheck(tx) : null;
}

async function finalVerification(tx: TeamTx, lead: AgentRow | undefined): Promise<DerivedStatus | null> {
  const { settings, verdict, wasGreen } = tx.team;
  if (settings.verify === null) return null;
  const check = checkOfHead(tx.team);
  if (!verdict || !check?.fresh) return queueLastCheck(tx);
  if (check.outcome === 'passed') return null;
  if (check.outcome === 'could_not_run')
    return stalled('head', `The checks could not run on the team's head: ${asSentence(check.reason)} ${TRY_AGAIN}`);
  const hasTriesLeft = tx.team.redHeads < LIMITS.failedLandings;
  if (!lead || verdict.leadTold || !hasTriesLeft)
    return stalled('head', `verify fails on the team's head: ${check.reason}`);
  tx.updateTeam({ verdict: { ...verdict, leadTold: true }, redHeads: tx.team.redHeads + 1 });
  return remind(tx, lead, { kind: wasGreen ? 'branch-red' : 'branch-still-red', output: describeCheck(check) });
}

async function leadOutput(tx: TeamTx, lead: AgentRow | undefined): Promise<DerivedStatus | null> {
  if (!lead?.outputSchema) return null;
  const output = checkOutput(lead.outputSchema, lead.result ?? '');
  if (output.valid) {
    setStrikes(tx, lead, { outputs: 0 });
    return null;
  }
  await rejectOutput(tx, lead, output.problem);
  if (!tx.team.ended) enqueue(tx, lead);
  return RUNNING;
}
