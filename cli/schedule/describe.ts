import { counted, firstLine } from '../../schema/basics/text.ts';
import type { MailSchedule, TeamSchedule } from '../../schema/teams/schedule.ts';
import { describeTiming, timeIn } from '../../schema/teams/schedule-text.ts';
import { entry } from '../terminal/output.ts';

/** A `team` numbers its mail schedules by itself, so the number alone would name two. */
export function describeSchedule(schedule: TeamSchedule | MailSchedule, team?: string): string {
  const { id, nextAt, timezone, runs, skips, lastSkip } = schedule;
  const next = nextAt === null ? 'It will not fire again.' : `Next: ${timeIn(nextAt, timezone)}.`;
  return entry(`Schedule ${id}${team ? ` of team ${team}` : ''}: ${describeTiming(schedule)}`, [
    ...('to' in schedule
      ? [`Mails ${schedule.to}: ${firstLine(schedule.prompt, 200)}`, `${next} Sent ${counted(runs, 'time')}.`]
      : teamLines(schedule, next)),
    lastSkip && `Skipped ${counted(skips, 'time')}, last on ${timeIn(lastSkip.at, timezone)}: ${lastSkip.reason}`,
  ]);
}

function teamLines({ team, runs, lastTeam, lastError, timezone }: TeamSchedule, next: string): (string | null)[] {
  const goal = typeof team.prompt === 'string' ? `: ${firstLine(team.prompt, 200)}` : '';
  return [
    `Starts a team${team.repo ? ` on ${team.repo}` : ''}${goal}`,
    lastTeam === null ? next : `${next} It has started ${counted(runs, 'team')}, last ${lastTeam}.`,
    lastError && `Failed on ${timeIn(lastError.at, timezone)}: ${lastError.reason}`,
  ];
}
