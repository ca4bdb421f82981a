// The fields that say when a schedule fires. Cron is only the last choice.
import { type ReactNode, useState } from 'react';
import type { Schedule, When } from '../../schema/teams/schedule.ts';
import {
  cronOf,
  DAY_NAMES,
  describeCron,
  EVERY_DAY,
  HOURLY,
  localZone,
  WEEKDAYS,
  weeklyOf,
} from '../../schema/teams/schedule-text.ts';
import { Field } from './form.tsx';

const REPEATS = {
  once: 'Once',
  hour: 'Every hour',
  day: 'Every day',
  weekday: 'Every weekday',
  days: 'On chosen days',
  cron: 'By a cron expression',
};
const FROM_MONDAY = [1, 2, 3, 4, 5, 6, 0];

interface Draft {
  repeat: keyof typeof REPEATS;
  /** Of the one time, as a clock in `timezone` shows it. */
  date: string;
  time: string;
  days: number[];
  cron: string;
  timezone: string;
}

/** Swedish writes a time as ISO 8601 does. */
const clockIn = (time: Date, timeZone: string): string[] => time.toLocaleString('sv-SE', { timeZone }).split(' ');

function draftOf(schedule: Schedule | undefined): Draft {
  const { at = null, timezone = localZone() } = schedule ?? {};
  const cron = schedule?.cron ?? '';
  const [date = '', time = ''] = clockIn(at ? new Date(at) : new Date(), timezone);
  const blank = { date, time: '22:00', days: WEEKDAYS, cron, timezone };
  if (!schedule) return { ...blank, repeat: 'weekday' };
  if (at) return { ...blank, repeat: 'once', time: time.slice(0, 5) };
  const weekly = weeklyOf(cron);
  if (!weekly) return { ...blank, repeat: cron === HOURLY ? 'hour' : 'cron' };
  const days = weekly.days.join();
  return {
    ...blank,
    ...weekly,
    repeat: days === EVERY_DAY.join() ? 'day' : days === WEEKDAYS.join() ? 'weekday' : 'days',
  };
}

function whenOf({ repeat, date, time, days, cron, timezone }: Draft): When {
  if (repeat === 'once') return { at: `${date}T${time}:00`, timezone };
  if (repeat === 'cron' || repeat === 'hour') return { cron: repeat === 'hour' ? HOURLY : cron.trim(), timezone };
  return { cron: cronOf({ days: { day: EVERY_DAY, weekday: WEEKDAYS, days }[repeat], time }), timezone };
}

/** Empty if the form still shows the time of `schedule`, which may have passed. */
export function readWhen(fields: FormData, schedule?: Schedule): When {
  const given = String(fields.get('when'));
  return schedule && given === JSON.stringify(whenOf(draftOf(schedule))) ? {} : JSON.parse(given);
}

export function WhenFields({ schedule }: { schedule?: Schedule }): ReactNode {
  const [first] = useState(() => draftOf(schedule));
  const [draft, setDraft] = useState(first);
  const { repeat, date, time, days, cron, timezone } = draft;
  const change = (changes: Partial<Draft>): void => setDraft({ ...draft, ...changes });
  const zones = new Set([first.timezone, localZone(), 'UTC', ...Intl.supportedValuesOf('timeZone')].sort());
  return (
    <div className="when">
      <input type="hidden" name="when" value={JSON.stringify(whenOf(draft))} />
      <Field label="Repeat">
        <select value={repeat} onChange={({ target }) => change({ repeat: target.value as Draft['repeat'] })}>
          {Object.entries(REPEATS).map(([value, meaning]) => (
            <option key={value} value={value}>
              {meaning}
            </option>
          ))}
        </select>
      </Field>
      {repeat === 'once' && (
        <Field label="Date">
          <input
            type="date"
            required
            max="9999-12-31"
            value={date}
            onChange={({ target }) => change({ date: target.value })}
          />
        </Field>
      )}
      {repeat === 'cron' && (
        <Field label="Cron expression" hint={cron.trim() ? describeCron(cron) : 'Such as 30 2 1 * *'}>
          <input
            required
            className="mono"
            spellCheck={false}
            value={cron}
            onChange={({ target }) => change({ cron: target.value })}
          />
        </Field>
      )}
      {repeat !== 'cron' && repeat !== 'hour' && (
        <Field label="Time of day">
          <input type="time" required value={time} onChange={({ target }) => change({ time: target.value })} />
        </Field>
      )}
      <Field label="Time zone">
        <select value={timezone} onChange={({ target }) => change({ timezone: target.value })}>
          {[...zones].map((zone) => (
            <option key={zone}>{zone}</option>
          ))}
        </select>
      </Field>
      {repeat === 'days' && (
        <fieldset aria-label="Days">
          {FROM_MONDAY.map((day) => (
            <label key={day}>
              <input
                type="checkbox"
                checked={days.includes(day)}
                required={days.length === 0}
                onChange={({ target }) =>
                  change({ days: target.checked ? [...days, day] : days.filter((other) => other !== day) })
                }
              />
              {DAY_NAMES[day]}
            </label>
          ))}
        </fieldset>
      )}
    </div>
  );
}
