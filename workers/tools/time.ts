import { z } from 'zod';
import { roleOf } from '../../schema/agents/roles.ts';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import { Line, RequiredLine, RequiredText, Text } from '../../schema/basics/fields.ts';
import { clip } from '../../schema/basics/text.ts';
import type { AgentRow, MailScheduleRow } from '../../schema/tables/index.ts';
import { SCHEDULE_LIMITS } from '../../schema/teams/schedule.ts';
import { inMs } from '../../store/agents/transitions.ts';
import { addMailSchedule, cancelWakeup, deleteMailSchedule, schedulesSeenBy } from '../../store/schedules/mail.ts';
import { noSuchSchedule, planTiming } from '../../store/schedules/timing.ts';
import { defineTool } from './tool.ts';

const { jobDays, shortestWakeupSeconds, longestWakeupSeconds } = SCHEDULE_LIMITS;
const DAY_MS = 86_400_000;

const shown = (time: Date): string => time.toISOString().replace(/\.\d+/, '');

function assertLivesOn(agent: AgentRow): void {
  if (roleOf(agent).livesOn) return;
  throw new MusterError('forbidden', 'Only a lead or a teammate can set a timer. Your work ends with your answer.');
}

function describeJob({ id, cron, at, timezone, nextAt, endsAt, recipient }: MailScheduleRow): string {
  const next = nextAt ? shown(nextAt) : 'never';
  const when = at ? `once, at ${next}` : `on "${cron}" (${timezone}), next at ${next}`;
  return `Job ${id} mails ${recipient} ${when}${endsAt ? `, until ${shown(endsAt)}` : ''}.`;
}

export const CronCreate = defineTool({
  name: 'CronCreate',
  kind: 'team',
  onDemand: true,
  input: z.strictObject({
    cron: RequiredLine.refine((cron) => cron.trim().split(/\s+/).length === 5, 'must have five fields'),
    prompt: RequiredText,
    recurring: z.boolean().optional(),
    durable: z.boolean().optional(),
    timezone: RequiredLine.optional(),
  }),
  limits: SCHEDULE_LIMITS,
  access: () => ({ kind: 'team', changesWork: true }),
  async run({ cron, prompt, recurring = true, durable = false, timezone }, { tx, agent }) {
    assertLivesOn(agent);
    const timing = planTiming({ cron, timezone }, tx.now);
    const job = await addMailSchedule(tx, agent, {
      ...timing,
      prompt,
      origin: 'cron',
      at: recurring ? null : timing.nextAt,
      // However far off its first time is, it gets that one.
      endsAt: recurring && !durable ? new Date(timing.nextAt.getTime() + jobDays * DAY_MS) : null,
    });
    return { text: `${describeJob(job)} It is now ${shown(tx.now)}.` };
  },
});

export const CronList = defineTool({
  name: 'CronList',
  kind: 'team',
  onDemand: true,
  input: z.strictObject({}),
  async run(_, { tx, agent }) {
    const jobs = (await schedulesSeenBy(tx, agent)).map((job) => {
      const source = job.origin === 'client' ? ' Set from outside the team.' : '';
      return `${describeJob(job)}${source} Prompt: ${JSON.stringify(clip(job.prompt, 200))}`;
    });
    return { text: `${jobs.join('\n') || 'There are no jobs.'}\nIt is now ${shown(tx.now)}.` };
  },
});

export const CronDelete = defineTool({
  name: 'CronDelete',
  kind: 'team',
  onDemand: true,
  input: z.strictObject({ id: RequiredLine }),
  access: () => ({ kind: 'team', changesWork: true }),
  async run({ id }, { tx, agent }) {
    const job = (await schedulesSeenBy(tx, agent)).find((each) => String(each.id) === id);
    if (!job) throw noSuchSchedule(id);
    if (job.origin === 'client')
      throw new MusterError(
        'forbidden',
        `Job ${id} was set from outside the team, and can only be deleted from there.`,
      );
    await deleteMailSchedule(tx, job.id);
    return { text: `Job ${id} is deleted.` };
  },
});

export const ScheduleWakeup = defineTool({
  name: 'ScheduleWakeup',
  kind: 'team',
  onDemand: true,
  input: z.strictObject({
    delaySeconds: z.number().optional(),
    reason: Line.optional(),
    prompt: Text.optional(),
    stop: z.boolean().optional(),
    noop: z.boolean().optional(),
  }),
  unlisted: ['noop'],
  limits: SCHEDULE_LIMITS,
  async run({ delaySeconds, reason, prompt, stop, noop }, { tx, agent }) {
    assertLivesOn(agent);
    if (stop) return { text: (await cancelWakeup(tx, agent)) ? 'Your wake-up is cancelled.' : 'You had no wake-up.' };
    if (delaySeconds === undefined || !reason?.trim() || !prompt?.trim())
      throw invalid('Give delaySeconds, reason and prompt, or stop: true.');
    const seconds = Math.min(Math.max(Math.round(delaySeconds), shortestWakeupSeconds), longestWakeupSeconds);
    const at = inMs(tx, seconds * 1_000);
    const description = noop ? `${reason} (nothing new so far)` : reason;
    await cancelWakeup(tx, agent);
    const timing = { cron: null, at, timezone: 'UTC', nextAt: at };
    await addMailSchedule(tx, agent, { ...timing, prompt, description, origin: 'wakeup' });
    const clamped = seconds === Math.round(delaySeconds) ? '' : ', the nearest delay that is allowed';
    return { text: `You will be woken at ${shown(at)}, in ${seconds} seconds${clamped}. End your turn to wait.` };
  },
});
