// The flags that say when a schedule fires.
import { Cron } from 'croner';
import { describeError } from '../../schema/basics/errors.ts';
import type { Schedule, When } from '../../schema/teams/schedule.ts';
import {
  cronOf,
  DAY_NAMES,
  EVERY_DAY,
  HOURLY,
  localZone,
  WEEKDAYS,
  weeklyOf,
} from '../../schema/teams/schedule-text.ts';
import { assertTimezone } from '../../store/schedules/timing.ts';
import { UsageError } from '../usage-error.ts';

export interface WhenOptions {
  every?: string;
  at?: string;
  cron?: string;
  timezone?: string;
}

const TIME_OF_DAY = /^([01]?\d|2[0-3]):[0-5]\d$/;
const DATE_AND_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?$/;

/** With `current`, what the flags leave out stays: a new `--at` keeps the days, and a new `--every` the time. */
export function whenOf({ every, at, cron, ...options }: WhenOptions, current?: Schedule): When {
  const timezone = options.timezone ?? current?.timezone ?? localZone();
  if (cron !== undefined) return { cron, timezone };
  if (every === 'hour') {
    if (at !== undefined) throw new UsageError('--every hour fires on the hour, and takes no --at.');
    return { cron: HOURLY, timezone };
  }
  const weekly = current?.at === null ? weeklyOf(current.cron ?? '') : null;
  if (every !== undefined) {
    const time = at ?? weekly?.time ?? '';
    if (!TIME_OF_DAY.test(time)) throw new UsageError('--every needs a time of day, such as --at 22:00.');
    return { cron: cronOf({ days: daysOf(every), time }), timezone };
  }
  if (at === undefined) {
    if (current) return { timezone };
    throw new UsageError('Say when: --every weekday --at 22:00, --at 2030-01-31T09:00, or --cron "0 22 * * 1-5".');
  }
  if (!TIME_OF_DAY.test(at)) return { at: dateOf(at), timezone };
  if (weekly) return { cron: cronOf({ ...weekly, time: at }), timezone };
  if (current?.at === null) throw new UsageError('This schedule recurs, so give --every too, or --cron, or a date.');
  return { at: nextTime(at, timezone), timezone };
}

function daysOf(list: string): number[] {
  return list.split(',').flatMap((given) => {
    const word = given.trim().toLowerCase();
    if (word === 'day') return EVERY_DAY;
    if (word === 'weekday') return WEEKDAYS;
    const day = DAY_NAMES.findIndex((name) => word.length >= 3 && name.toLowerCase().startsWith(word));
    if (day < 0) throw new UsageError(`--every: "${given}" is not hour, day, weekday, or a day such as mon or friday.`);
    return day;
  });
}

function dateOf(text: string): string {
  const [, date, time, seconds = ':00', offset = ''] = DATE_AND_TIME.exec(text) ?? [];
  if (!date) throw new UsageError(`--at: "${text}" is not a time such as 22:00 or 2030-01-31T09:00.`);
  return `${date}T${time}${seconds}${offset}`;
}

function nextTime(time: string, timezone: string): string | undefined {
  try {
    assertTimezone(timezone);
  } catch (error) {
    throw new UsageError(`--${describeError(error)}`);
  }
  return new Cron(cronOf({ days: EVERY_DAY, time }), { timezone }).nextRun()?.toISOString();
}
