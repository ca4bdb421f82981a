import { Cron } from 'croner';
import { describeError, invalid, MusterError } from '../../schema/basics/errors.ts';
import { clip } from '../../schema/basics/text.ts';
import type { MailScheduleRow, TeamScheduleRow } from '../../schema/tables/index.ts';
import type { Schedule, When } from '../../schema/teams/schedule.ts';

export type Timing = Pick<MailScheduleRow, 'cron' | 'at' | 'timezone'> & { nextAt: Date };

/** A time just gone is a slow request or a slow clock. One long gone is a mistake, which must not start paid work. */
const LATENESS_MS = 5 * 60_000;
const FURTHEST_MS = 100 * 365 * 86_400_000;

/** Checks when a schedule is asked to fire, and finds the first time. */
export function planTiming({ cron, at, timezone = 'UTC' }: When, now: Date): Timing {
  assertTimezone(timezone);
  if (cron !== undefined && at === undefined)
    return { cron, at: null, timezone, nextAt: firstRun(cron, timezone, now) };
  if (cron !== undefined || at === undefined) throw invalid('Give either "cron" or "at".');
  const time = instantOf(at, timezone);
  const aheadMs = time.getTime() - now.getTime();
  if (aheadMs < -LATENESS_MS) throw invalid(`at: ${at} has passed. It is now ${now.toISOString()}.`);
  if (aheadMs > FURTHEST_MS) throw invalid(`at: ${at} is over 100 years away.`);
  return { cron: null, at: time, timezone, nextAt: time };
}

/** The columns that a change of `when` sets: none if it names no time. A single time is not moved by a new zone alone. */
export function replanTiming(current: Omit<Timing, 'nextAt'>, when: When, now: Date): Partial<Timing> {
  const { cron, at, timezone = current.timezone } = when;
  if (cron !== undefined || at !== undefined) return planTiming({ cron, at, timezone }, now);
  if (timezone === current.timezone) return {};
  if (current.at === null) return planTiming({ cron: current.cron ?? undefined, timezone }, now);
  assertTimezone(timezone);
  return { timezone };
}

/** Counting from `now`, and not from when it was due, is what makes any number of missed times fire once. */
export function nextRun({ cron, at, timezone }: Omit<Timing, 'nextAt'>, now: Date): Date | null {
  return cron === null || at !== null ? null : new Cron(cron, { timezone, mode: '5-or-6-parts' }).nextRun(now);
}

export function assertTimezone(timeZone: string): void {
  try {
    new Intl.DateTimeFormat('en', { timeZone });
  } catch {
    throw invalid(`timezone: "${clip(timeZone, 80)}" is not a time zone. Use an IANA name such as Europe/Berlin.`);
  }
}

function firstRun(cron: string, timezone: string, now: Date): Date {
  const refuse = (why: string): MusterError => invalid(`cron: "${clip(cron, 80)}" ${why}`);
  // The library would take it for a date.
  if (cron.includes(':')) throw refuse('is not a cron expression, which looks like "30 2 * * 1-5".');
  let first: Date | null;
  try {
    first = nextRun({ cron, at: null, timezone }, now);
  } catch (error) {
    throw refuse(`cannot be read. ${clip(describeError(error).replace(/^CronPattern: /, ''), 300)}`);
  }
  if (!first) throw refuse('never comes round.');
  return first;
}

function instantOf(at: string, timezone: string): Date {
  if (/(Z|[+-]\d\d:\d\d)$/.test(at)) return new Date(at);
  // A time that is out of range stays so in any zone, and the library fails on the remotest.
  const asUtc = new Date(`${at}Z`);
  if (asUtc.getUTCFullYear() < 2000 || asUtc.getUTCFullYear() > 2999) return asUtc;
  return new Cron(at, { timezone }).nextRun(new Date(0)) ?? asUtc;
}

export function timingView(row: MailScheduleRow | TeamScheduleRow): Schedule {
  const { id, cron, at, timezone, nextAt, runs, lastRunAt, skips, lastSkip, createdAt } = row;
  return {
    id: String(id),
    cron,
    at: at?.toISOString() ?? null,
    timezone,
    nextAt: nextAt?.toISOString() ?? null,
    runs,
    lastRunAt: lastRunAt?.toISOString() ?? null,
    skips,
    lastSkip,
    createdAt: createdAt.toISOString(),
  };
}

export const noSuchSchedule = (id: number | string): MusterError =>
  new MusterError('schedule_not_found', `There is no schedule ${id}.`);
