// When a schedule fires, in words, and cron for those who do not write it. The dashboard loads this, so it has no zod.
import cronstrue from 'cronstrue';
import type { Schedule } from './schedule.ts';

/** By their numbers in cron. */
export const DAY_NAMES = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];
export const EVERY_DAY = [0, 1, 2, 3, 4, 5, 6];
export const WEEKDAYS = [1, 2, 3, 4, 5];
export const HOURLY = '0 * * * *';

export interface Weekly {
  days: number[];
  /** Such as `22:00`. */
  time: string;
}

export const localZone = (): string => Intl.DateTimeFormat().resolvedOptions().timeZone;

export function cronOf({ days, time }: Weekly): string {
  const [hour, minute] = time.split(':').map(Number);
  const list = EVERY_DAY.filter((day) => days.includes(day)).join();
  return `${minute} ${hour} * * ${list === EVERY_DAY.join() ? '*' : list === WEEKDAYS.join() ? '1-5' : list}`;
}

/** Null unless it is an expression such as `cronOf` writes. */
export function weeklyOf(cron: string): Weekly | null {
  const [, minute = '', hour = '', list] = /^(\d\d?) (\d\d?) \* \* (\*|1-5|[0-7](?:,[0-7])*)$/.exec(cron.trim()) ?? [];
  if (list === undefined) return null;
  const given = list === '*' ? EVERY_DAY : list === '1-5' ? WEEKDAYS : list.split(',').map((day) => Number(day) % 7);
  const time = `${hour.padStart(2, '0')}:${minute.padStart(2, '0')}`;
  return { days: EVERY_DAY.filter((day) => given.includes(day)), time };
}

/** As a clock in that zone shows it. */
export function timeIn(time: string, timeZone: string): string {
  const date = new Date(time);
  const day = date.toLocaleDateString('en-GB', { timeZone, dateStyle: 'medium' });
  const weekday = date.toLocaleDateString('en-GB', { timeZone, weekday: 'short' });
  return `${weekday} ${day} at ${date.toLocaleTimeString('en-GB', { timeZone, timeStyle: 'short' })}`;
}

/** Such as "Every weekday at 22:00, Europe/Berlin". */
export function describeTiming({ cron, at, timezone }: Pick<Schedule, 'cron' | 'at' | 'timezone'>): string {
  return `${at === null ? describeCron(cron ?? '') : `Once, on ${timeIn(at, timezone)}`}, ${timezone}`;
}

/**
 * What cronstrue reads otherwise than croner, which does the firing: it takes a `?` among six fields for the sign of a
 * year, and a day that steps by 1 for no condition, where croner fires on every day.
 */
const MISREAD = /\?|\*\/1(?!\d)/;

export function describeCron(cron: string): string {
  const weekly = weeklyOf(cron);
  if (weekly) return `Every ${describeDays(weekly.days)} at ${weekly.time}`;
  const asWritten = `By the cron expression "${cron}"`;
  if (MISREAD.test(cron)) return asWritten;
  try {
    return cronstrue.toString(cron, { use24HourTimeFormat: true, verbose: cron.trim().startsWith('@') });
  } catch {
    // It lacks some of croner's forms, such as `5#L`.
    return asWritten;
  }
}

function describeDays(days: number[]): string {
  if (days.length === EVERY_DAY.length) return 'day';
  if (days.join() === WEEKDAYS.join()) return 'weekday';
  const fromMonday = days.toSorted((a, b) => (a || 7) - (b || 7));
  return new Intl.ListFormat('en-GB').format(fromMonday.map((day) => DAY_NAMES[day] ?? ''));
}
