import { index, integer, text, uuid } from 'drizzle-orm/pg-core';
import { Person } from '../teams/person.ts';
import { Incident } from '../teams/schedule.ts';
import { CreateTeam } from '../teams/team-settings.ts';
import { bigNumber, claimColumns, jsonOf, muster, prose, time } from './columns.ts';
import { teamReference } from './teams.ts';

const timingColumns = () => ({
  id: bigNumber().primaryKey().generatedByDefaultAsIdentity(),
  cron: prose(),
  /** Set when it fires only once, even if a cron expression gave the time. */
  at: time(),
  timezone: text().notNull(),
  nextAt: time(),
  runs: integer().notNull().default(0),
  lastRunAt: time(),
  skips: integer().notNull().default(0),
  lastSkip: jsonOf(Incident),
  createdAt: time().notNull(),
});

/** Schedules that send mail within a team. A row goes when it will not fire again. */
export const mailSchedules = muster.table(
  'mail_schedules',
  {
    ...timingColumns(),
    teamId: teamReference(),
    recipient: text().notNull(),
    prompt: prose().notNull(),
    description: prose(),
    /** Who set it: a client, or its recipient with CronCreate or ScheduleWakeup. */
    origin: text().$type<'client' | 'cron' | 'wakeup'>().notNull(),
    endsAt: time(),
  },
  (table) => [index().on(table.teamId, table.recipient), index().on(table.nextAt)],
);
export type MailScheduleRow = typeof mailSchedules.$inferSelect;

/** Schedules that make a team each time. */
export const teamSchedules = muster.table('team_schedules', {
  ...timingColumns(),
  ...claimColumns(),
  team: jsonOf(CreateTeam).notNull(),
  createdBy: jsonOf(Person),
  /** Not a reference: the schedule outlives its teams. */
  lastTeamId: uuid(),
  lastTeam: text(),
  /** Failed attempts at the run that is due. */
  failures: integer().notNull().default(0),
  lastError: jsonOf(Incident),
});
export type TeamScheduleRow = typeof teamSchedules.$inferSelect;
