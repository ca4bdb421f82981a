// Schedules that make teams. A server claims one that is due, and moves it on in the transaction that makes the team.

import { and, eq, lte, sql } from 'drizzle-orm';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { type TeamScheduleRow, teamSchedules } from '../../schema/tables/index.ts';
import type { Grant, Person } from '../../schema/teams/person.ts';
import { SCHEDULE_LIMITS, type TeamSchedule } from '../../schema/teams/schedule.ts';
import type { CreateTeam } from '../../schema/teams/team-settings.ts';
import { readPageById } from '../database/paging.ts';
import { findRow } from '../database/queries.ts';
import { whereMakerReached } from '../people.ts';
import { type Database, only, type Reader, type Store } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { type Claim, whileClaiming } from '../upkeep/claims.ts';
import { readableBodyOf } from './team-body.ts';
import { nextRun, noSuchSchedule, type Timing, timingView } from './timing.ts';

/** A remote that is away for a moment, or a laptop that has just woken, should not cost a night's run. */
const RETRY_MINUTES = [1, 5, 30];

const whereDue = lte(teamSchedules.nextAt, sql`now()`);
const databaseNow = sql`clock_timestamp()`.mapWith(teamSchedules.createdAt);

export interface DueRun {
  schedule: TeamScheduleRow;
  claim: Claim;
  /** The database's time when it was claimed. */
  now: Date;
}

export function teamScheduleView(row: TeamScheduleRow): TeamSchedule {
  const { createdBy, lastTeam, lastError } = row;
  return { ...timingView(row), team: readableBodyOf(row.team), createdBy, lastTeam, lastError };
}

export async function addTeamSchedule(
  db: Database,
  timing: Timing,
  team: CreateTeam,
  createdBy: Person | undefined,
): Promise<TeamScheduleRow> {
  if ((await db.$count(teamSchedules)) >= SCHEDULE_LIMITS.schedules)
    throw new MusterError('limit_reached', `There can be ${SCHEDULE_LIMITS.schedules} schedules that make teams.`);
  const values = { ...timing, team, createdBy, createdAt: sql`now()` };
  return only(await db.insert(teamSchedules).values(values).returning());
}

/** For a person's token, only their own on its repositories exist. */
export async function readTeamSchedule(db: Reader, id: number, grant: Grant | null): Promise<TeamScheduleRow> {
  const row = await findRow(
    db,
    teamSchedules,
    eq(teamSchedules.id, id),
    await whereMakerReached(db, teamSchedules, grant),
  );
  if (!row) throw noSuchSchedule(id);
  return row;
}

export async function listTeamSchedules(db: Reader, page: PageQuery, grant: Grant | null): Promise<Page<TeamSchedule>> {
  return readPageById(db, teamSchedules, await whereMakerReached(db, teamSchedules, grant), page, teamScheduleView);
}

/** It ends any claim, so a run under way is undone, and made again from the new body if it is still due. */
export function updateTeamSchedule(
  db: Database,
  id: number,
  changesOf: (current: TeamScheduleRow) => Partial<Timing> & { team: CreateTeam },
): Promise<TeamScheduleRow> {
  const isIt = eq(teamSchedules.id, id);
  return db.transaction(async (tx) => {
    const [current] = await tx.select().from(teamSchedules).where(isIt).for('update');
    if (!current) throw noSuchSchedule(id);
    const values = { ...changesOf(current), failures: 0, holder: null, heldUntil: null };
    return only(await tx.update(teamSchedules).set(values).where(isIt).returning());
  });
}

export async function deleteTeamSchedule(db: Database, id: number): Promise<void> {
  const deleted = await db.delete(teamSchedules).where(eq(teamSchedules.id, id)).returning({ id: teamSchedules.id });
  if (deleted.length === 0) throw noSuchSchedule(id);
}

export async function dueTeamScheduleIds(db: Reader): Promise<number[]> {
  return (await db.select({ id: teamSchedules.id }).from(teamSchedules).where(whereDue)).map(({ id }) => id);
}

export function withDueRun(
  store: Store,
  id: number,
  leaseMs: number,
  work: (run: DueRun) => Promise<void>,
): Promise<void> {
  return whileClaiming(store, { table: teamSchedules, id, ready: whereDue, leaseMs }, async (claim) => {
    const [due] = await store.db
      .select({ schedule: teamSchedules, now: databaseNow })
      .from(teamSchedules)
      .where(claim.whereHeld);
    if (due) await work({ ...due, claim });
  });
}

/** It throws when the schedule was deleted or taken over meanwhile, which undoes the rest of the transaction. */
async function moveOn(
  tx: TeamTx,
  { schedule, claim }: DueRun,
  tally: Partial<TeamScheduleRow>,
): Promise<string | null> {
  const nextAt = nextRun(schedule, tx.now);
  const moved = await tx
    .update(teamSchedules)
    .set({ ...tally, nextAt, failures: 0 })
    .where(claim.whereHeld)
    .returning({ id: teamSchedules.id });
  if (moved.length === 0) throw noSuchSchedule(schedule.id);
  return nextAt?.toISOString() ?? null;
}

/** `tx` is the transaction that makes the team. */
export async function recordRun(tx: TeamTx, run: DueRun): Promise<void> {
  const { id, runs } = run.schedule;
  const made = { lastTeamId: tx.team.id, lastTeam: tx.team.name };
  const nextAt = await moveOn(tx, run, { ...made, runs: runs + 1, lastRunAt: tx.now, lastError: null });
  tx.emit('schedule.fired', { id: String(id), nextAt });
}

/** Skips the run if the team of `tx`, which the last run made, is not done. The log of that team says so. */
export async function skipIfUnfinished(tx: TeamTx, run: DueRun): Promise<boolean> {
  const { name, status, reason: cause } = tx.team;
  if (status !== 'running' && status !== 'waiting') return false;
  const reason = `Team ${name}, from the last run, is still ${status}${cause ? ` (${cause})` : ''}.`;
  const { id, skips } = run.schedule;
  const nextAt = await moveOn(tx, run, { skips: skips + 1, lastSkip: { at: tx.now.toISOString(), reason } });
  tx.emit('schedule.skipped', { id: String(id), nextAt, reason });
  return true;
}

export async function recordFailure(db: Database, { schedule, claim, now }: DueRun, reason: string): Promise<void> {
  const regularAt = nextRun(schedule, now);
  const minutes = RETRY_MINUTES[schedule.failures];
  const retryAt = minutes === undefined ? null : new Date(now.getTime() + minutes * 60_000);
  const next =
    retryAt && (!regularAt || retryAt < regularAt)
      ? { nextAt: retryAt, failures: schedule.failures + 1 }
      : { nextAt: regularAt, failures: 0 };
  await db
    .update(teamSchedules)
    .set({ ...next, lastError: { at: now.toISOString(), reason } })
    // A commit can succeed although its answer is lost. Trying again would then make a second team.
    .where(and(claim.whereHeld, eq(teamSchedules.runs, schedule.runs), eq(teamSchedules.skips, schedule.skips)));
}
