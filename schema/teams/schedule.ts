import { z } from 'zod';
import { Name, RequiredLine, RequiredText, rowId, Time } from '../basics/fields.ts';
import { Person } from './person.ts';
import { CreateTeam } from './team-settings.ts';

export const SCHEDULE_LIMITS = {
  /** Of one team, and of those that make teams. */
  schedules: 1_000,
  jobsPerAgent: 50,
  /** After this, an agent's recurring job ends unless it is durable. */
  jobDays: 7,
  shortestWakeupSeconds: 60,
  longestWakeupSeconds: 3_600,
} as const;

export const ScheduleId = rowId('a schedule');

/** What a schedule's mail comes from. No member's name has a colon, so it cannot pass for one. */
export const senderOf = (scheduleId: number): string => `schedule:${scheduleId}`;

const When = z.strictObject({
  cron: RequiredLine.optional().describe('Five fields, or six with the second first. Give this or `at`.'),
  at: z.iso
    .datetime({ offset: true, local: true })
    .optional()
    .describe('One time. Without an offset, it is read in `timezone`.'),
  timezone: RequiredLine.optional().describe('An IANA name such as `Europe/Berlin`. The default is UTC.'),
});
export type When = z.infer<typeof When>;

export const CreateMailSchedule = When.extend({
  to: Name.describe('The member that gets the mail.'),
  prompt: RequiredText.describe('The text of the mail.'),
}).meta({ id: 'CreateMailSchedule' });
export type CreateMailSchedule = z.infer<typeof CreateMailSchedule>;

export const CreateTeamSchedule = When.extend({ team: CreateTeam }).meta({ id: 'CreateTeamSchedule' });
export type CreateTeamSchedule = z.infer<typeof CreateTeamSchedule>;

export const UpdateMailSchedule = CreateMailSchedule.partial().meta({ id: 'UpdateMailSchedule' });
export type UpdateMailSchedule = z.infer<typeof UpdateMailSchedule>;

type Changes<Shape extends Record<string, z.ZodType>> = {
  [Field in keyof Shape]: z.ZodOptional<z.ZodNullable<Shape[Field]>>;
};

/** Of a body that teams are made from. */
export function changesTo<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
): z.ZodObject<Changes<Shape>, z.core.$strict> {
  const fields = Object.entries(shape).map(([name, field]) => [name, field.nullable().optional()]);
  return z
    .strictObject(Object.fromEntries(fields) as Changes<Shape>)
    .describe('A field that is given is replaced, and null takes it out. The others stay, secrets too.');
}

export const TeamChanges = changesTo(CreateTeam.shape);
export type TeamChanges = z.infer<typeof TeamChanges>;

export const UpdateTeamSchedule = When.extend({ team: TeamChanges.optional() }).meta({ id: 'UpdateTeamSchedule' });
export type UpdateTeamSchedule = z.infer<typeof UpdateTeamSchedule>;

export const Incident = z.object({
  at: Time.describe('When it happened.'),
  reason: z.string().describe('Why, in words.'),
});
export type Incident = z.infer<typeof Incident>;

export const Schedule = z.object({
  id: ScheduleId.describe('What routes call it by.'),
  cron: z.string().nullable().describe('Set when it fires again and again.'),
  at: Time.nullable().describe('Set when it fires only once.'),
  timezone: z.string().describe('The IANA zone that `cron` is read in.'),
  nextAt: Time.nullable().describe('Null when it will not fire again.'),
  runs: z.int().describe('How often it has fired.'),
  lastRunAt: Time.nullable().describe('When it last fired.'),
  skips: z.int().describe('How often it was due and did not fire.'),
  lastSkip: Incident.nullable().describe('The latest of those.'),
  createdAt: Time.describe('When it was made.'),
});
export type Schedule = z.infer<typeof Schedule>;

export const MailSchedule = Schedule.extend({
  to: Name.describe('The member that gets the mail.'),
  prompt: z.string().describe('The text of the mail.'),
  description: z.string().nullable().describe('What the agent that set it says it is for.'),
  agent: Name.nullable().describe('The agent that set it for itself. Null when a client did.'),
  endsAt: Time.nullable().describe("When an agent's recurring job ends by itself."),
}).meta({ id: 'MailSchedule', description: 'Sends a member mail at a time, or regularly.' });
export type MailSchedule = z.infer<typeof MailSchedule>;

export const TeamSchedule = Schedule.extend({
  team: z.record(z.string(), z.unknown()).describe('The body that teams are made from, less its secrets.'),
  createdBy: Person.nullable().describe(
    'The person whose teams it makes, while they have a token. Null for the admin.',
  ),
  lastTeam: Name.nullable().describe('The latest team that it made.'),
  lastError: Incident.nullable().describe('Why no team could be made, until one is.'),
}).meta({ id: 'TeamSchedule' });
export type TeamSchedule = z.infer<typeof TeamSchedule>;

/** A schedule as events name it. Its prompt would be repeated in the log at each firing. */
export const ScheduleNews = Schedule.pick({ id: true, nextAt: true });
