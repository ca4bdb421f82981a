import { LEAD } from '../../schema/agents/agent.ts';
import type { MailSchedule, TeamSchedule } from '../../schema/teams/schedule.ts';
import { type DaemonClient, withDaemon } from '../connection/daemon-client.ts';
import { type ChangeOptions, changesOf, withLastingDaemon } from '../run/later-teams.ts';
import type { RunOptions } from '../run/options.ts';
import { argumentOrInput } from '../terminal/input.ts';
import { type Json, printList, printRemoved, printResult, warn } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';
import { describeSchedule } from './describe.ts';
import { type WhenOptions, whenOf } from './when.ts';

/** With `team`, the schedule sends mail within that team. */
export interface Scope extends Json {
  team?: string;
  to?: string;
}

const print = (schedule: TeamSchedule | MailSchedule, { json, team }: Scope): void =>
  printResult(json, schedule, describeSchedule(schedule, team));

function warnIfUnwatched({ isTransient }: DaemonClient): void {
  if (isTransient) warn('Warning: no daemon stays running, so no schedule fires. Start one with "muster serve".');
}

function assertNoStrayRecipient({ team, to }: Scope): void {
  if (team === undefined && to !== undefined) throw new UsageError('--to names a member, so it needs --team.');
}

export async function add(argument: string | undefined, options: RunOptions & WhenOptions & Scope): Promise<void> {
  assertNoStrayRecipient(options);
  const { team, to = LEAD } = options;
  const when = whenOf(options);
  const text = await argumentOrInput(argument, team === undefined ? 'goal' : 'message');
  if (text.trim() === '') throw new UsageError('Give the goal, or the message, as an argument or on standard input.');
  if (team === undefined)
    return withLastingDaemon(text, options, async (daemon, body) =>
      print(await daemon.call('createTeamSchedule', { body: { ...when, team: body } }), options),
    );
  await withDaemon(async (daemon) => {
    print(await daemon.call('createMailSchedule', { team, body: { ...when, to, prompt: text } }), options);
    warnIfUnwatched(daemon);
  });
}

export function list({ team, json }: Scope): Promise<void> {
  return withDaemon(async (daemon) => {
    const schedules: (TeamSchedule | MailSchedule)[] = await (team === undefined
      ? daemon.list('listTeamSchedules', {})
      : daemon.list('listMailSchedules', { team }));
    printList(json, schedules, (schedule) => describeSchedule(schedule, team), 'There are no schedules.');
    if (schedules.some(({ nextAt }) => nextAt !== null)) warnIfUnwatched(daemon);
  });
}

export function change(
  scheduleId: string,
  prompt: string | undefined,
  options: ChangeOptions & WhenOptions & Scope,
): Promise<void> {
  assertNoStrayRecipient(options);
  const { team, to, every, at, cron, timezone } = options;
  const changes = changesOf(prompt, options);
  if ([changes, to, every, at, cron, timezone].every((given) => given === undefined))
    throw new UsageError('Say what is to change, such as --at 23:00.');
  return withDaemon(async (daemon) => {
    if (team === undefined) {
      const when = whenOf(options, await daemon.call('getTeamSchedule', { scheduleId }));
      print(await daemon.call('updateTeamSchedule', { scheduleId, body: { ...when, team: changes } }), options);
    } else {
      const when = whenOf(options, await daemon.call('getMailSchedule', { team, scheduleId }));
      print(await daemon.call('updateMailSchedule', { team, scheduleId, body: { ...when, to, prompt } }), options);
    }
    warnIfUnwatched(daemon);
  });
}

export async function remove(scheduleId: string, { team, json }: Scope): Promise<void> {
  await withDaemon((daemon) =>
    team === undefined
      ? daemon.call('deleteTeamSchedule', { scheduleId })
      : daemon.call('deleteMailSchedule', { team, scheduleId }),
  );
  printRemoved(json, 'Schedule', scheduleId);
}
