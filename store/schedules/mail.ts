// Schedules that send mail. They change and fire under the team's lock, which is what makes each fire exactly once.

import { and, eq, isNull, lte, ne, type SQL } from 'drizzle-orm';
import { roleOf } from '../../schema/agents/roles.ts';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { type AgentRow, type MailScheduleRow, mailSchedules, messages } from '../../schema/tables/index.ts';
import { type MailSchedule, SCHEDULE_LIMITS, senderOf, type UpdateMailSchedule } from '../../schema/teams/schedule.ts';
import { getAgent } from '../agents/rows.ts';
import { readPageById } from '../database/paging.ts';
import { findRow } from '../database/queries.ts';
import { addToInbox, assertReachable } from '../mail/add-to-inbox.ts';
import { only, type Reader } from '../store.ts';
import { assertTeamLives, noteProgress } from '../teams/progress.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { nextRun, noSuchSchedule, replanTiming, type Timing, timingView } from './timing.ts';

export type NewMailSchedule = Timing &
  Pick<MailScheduleRow, 'prompt' | 'origin'> &
  Partial<Pick<MailScheduleRow, 'description' | 'endsAt'>>;

const ofTeam = (teamId: string, where?: SQL): SQL | undefined => and(eq(mailSchedules.teamId, teamId), where);
const whereSetByAgent = ne(mailSchedules.origin, 'client');
const addressedTo = ({ name }: AgentRow): SQL => eq(mailSchedules.recipient, name);

export function mailScheduleView(row: MailScheduleRow): MailSchedule {
  const { recipient, prompt, description, origin, endsAt } = row;
  const agent = origin === 'client' ? null : recipient;
  return { ...timingView(row), to: recipient, prompt, description, agent, endsAt: endsAt?.toISOString() ?? null };
}

export async function addMailSchedule(tx: TeamTx, to: AgentRow, schedule: NewMailSchedule): Promise<MailScheduleRow> {
  assertTeamLives(tx);
  assertReachable(to);
  const { schedules, jobsPerAgent } = SCHEDULE_LIMITS;
  if ((await countSchedules(tx)) >= schedules)
    throw new MusterError('limit_reached', `A team can have ${schedules} schedules.`);
  const jobs = and(addressedTo(to), eq(mailSchedules.origin, 'cron'));
  if (schedule.origin === 'cron' && (await countSchedules(tx, jobs)) >= jobsPerAgent)
    throw new MusterError('limit_reached', `An agent can have ${jobsPerAgent} jobs. Delete one first.`);
  const values = { ...schedule, teamId: tx.team.id, recipient: to.name, createdAt: tx.now };
  const row = only(await tx.insert(mailSchedules).values(values).returning());
  tx.emit('schedule.created', mailScheduleView(row), to.name);
  return row;
}

export async function updateMailSchedule(
  tx: TeamTx,
  id: number,
  changes: UpdateMailSchedule,
): Promise<MailScheduleRow> {
  const current = await readMailSchedule(tx.db, tx.team.id, id);
  const { to: recipient = current.recipient, prompt = current.prompt, ...when } = changes;
  if (recipient !== current.recipient) {
    if (current.origin !== 'client') throw invalid(`to: ${current.recipient} set this timer for itself.`);
    assertReachable(await getAgent(tx, recipient));
  }
  const timing = replanTiming(current, when, tx.now);
  if (timing.nextAt && current.endsAt && timing.nextAt > current.endsAt)
    throw invalid(`This job ends at ${current.endsAt.toISOString()}, before that time. Make a new schedule.`);
  // The description sums up the prompt, and goes out with it.
  const description = prompt === current.prompt ? current.description : null;
  const values = { ...timing, recipient, prompt, description };
  const row = only(await tx.update(mailSchedules).set(values).where(eq(mailSchedules.id, id)).returning());
  tx.emit('schedule.updated', mailScheduleView(row), recipient);
  return row;
}

/** Returns how many there were. */
async function endSchedules(tx: TeamTx, where: SQL | undefined, reason: string): Promise<number> {
  const ended = await tx
    .delete(mailSchedules)
    .where(ofTeam(tx.team.id, where))
    .returning({ id: mailSchedules.id, recipient: mailSchedules.recipient });
  for (const { id, recipient } of ended) tx.emit('schedule.ended', { id: String(id), reason }, recipient);
  return ended.length;
}

export async function deleteMailSchedule(tx: TeamTx, id: number): Promise<void> {
  if ((await endSchedules(tx, eq(mailSchedules.id, id), 'It was deleted.')) === 0) throw noSuchSchedule(id);
}

/** True if the agent had one. */
export async function cancelWakeup(tx: TeamTx, agent: AgentRow): Promise<boolean> {
  const wakeup = and(addressedTo(agent), eq(mailSchedules.origin, 'wakeup'));
  return (await endSchedules(tx, wakeup, 'It was cancelled.')) > 0;
}

/** A failed lead can be resumed, and so keeps its own. */
export async function endSchedulesOf(tx: TeamTx, agent: AgentRow): Promise<void> {
  if (roleOf(agent).leads && agent.status === 'failed') return;
  await endSchedules(tx, addressedTo(agent), `${agent.name} ${agent.status}.`);
}

export async function endAllSchedules(tx: TeamTx): Promise<void> {
  await endSchedules(tx, undefined, 'The team stopped.');
}

export async function fireMailSchedules(tx: TeamTx): Promise<void> {
  const due = await tx.db
    .select()
    .from(mailSchedules)
    .where(ofTeam(tx.team.id, lte(mailSchedules.nextAt, tx.now)))
    .orderBy(mailSchedules.nextAt, mailSchedules.id);
  for (const schedule of due) await fire(tx, schedule);
}

async function fire(tx: TeamTx, schedule: MailScheduleRow): Promise<void> {
  const { id, recipient, endsAt } = schedule;
  const next = nextRun(schedule, tx.now);
  const nextAt = next && endsAt && next > endsAt ? null : next;
  const news = { id: String(id), nextAt: nextAt?.toISOString() ?? null };
  const isIt = eq(mailSchedules.id, id);
  let tally: Partial<MailScheduleRow>;
  if (await isLastMailUnread(tx, schedule)) {
    const reason = `${recipient} has not read the last one yet.`;
    tally = { skips: schedule.skips + 1, lastSkip: { at: tx.now.toISOString(), reason } };
    tx.emit('schedule.skipped', { ...news, reason }, recipient);
  } else {
    tally = { runs: schedule.runs + 1, lastRunAt: tx.now };
    tx.emit('schedule.fired', news, recipient);
    // Time has passed, so this wake-up is not a fruitless one. But no person has acted, so no failure counts as seen.
    noteProgress(tx);
    const message = { type: 'timer', sender: senderOf(id), summary: schedule.description } as const;
    await addToInbox(tx, await getAgent(tx, recipient), { ...message, content: schedule.prompt });
  }
  if (!nextAt) return void (await endSchedules(tx, isIt, 'It has had its last time.'));
  await tx
    .update(mailSchedules)
    .set({ ...tally, nextAt })
    .where(isIt);
}

async function isLastMailUnread(tx: TeamTx, { id, teamId, recipient }: MailScheduleRow): Promise<boolean> {
  const isItsMail = and(
    eq(messages.teamId, teamId),
    eq(messages.recipient, recipient),
    eq(messages.sender, senderOf(id)),
  );
  return (await tx.db.$count(messages, and(isItsMail, isNull(messages.deliveredAt), isNull(messages.returnedAt)))) > 0;
}

const countSchedules = async (tx: TeamTx, where?: SQL): Promise<number> =>
  tx.db.$count(mailSchedules, ofTeam(tx.team.id, where));

export const hasSchedules = async (tx: TeamTx): Promise<boolean> => (await countSchedules(tx)) > 0;

/** This agent, or without one any agent, has set itself a timer, and so waits on purpose. */
export async function waitsForOwnTimer(tx: TeamTx, agent?: AgentRow): Promise<boolean> {
  return (await countSchedules(tx, and(whereSetByAgent, agent && addressedTo(agent)))) > 0;
}

/** A lead sees all of its team's. */
export function schedulesSeenBy(tx: TeamTx, agent: AgentRow): Promise<MailScheduleRow[]> {
  const where = ofTeam(tx.team.id, roleOf(agent).leads ? undefined : addressedTo(agent));
  return tx.db.select().from(mailSchedules).where(where).orderBy(mailSchedules.id);
}

export async function readMailSchedule(db: Reader, teamId: string, id: number): Promise<MailScheduleRow> {
  const row = await findRow(db, mailSchedules, ofTeam(teamId, eq(mailSchedules.id, id)));
  if (!row) throw noSuchSchedule(id);
  return row;
}

export function listMailSchedules(db: Reader, teamId: string, page: PageQuery): Promise<Page<MailSchedule>> {
  return readPageById(db, mailSchedules, ofTeam(teamId), page, mailScheduleView);
}
