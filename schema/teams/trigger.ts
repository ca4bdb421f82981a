import { z } from 'zod';
import { Count, Name, namedObject, RequiredArgument, RequiredLine, rowId, Time } from '../basics/fields.ts';
import { Person } from './person.ts';
import { changesTo, Incident } from './schedule.ts';
import { TeamStatus } from './team.ts';
import { CreateTeam } from './team-settings.ts';

export const TRIGGER_LIMITS = { triggers: 200, defaultTeams: 5, listedTeams: 20 } as const;

export const TriggerId = rowId('a trigger');

export const CreateTrigger = z
  .strictObject({
    label: RequiredLine.describe('Each open issue with this label gets a team.'),
    team: CreateTeam.omit({ issue: true, deadline: true, includeDirty: true })
      .extend({
        repo: RequiredArgument.describe('A path on the server, or a git URL. Its issues are those of its remote.'),
      })
      .describe("What each issue's team is made from. Its `name` is the stem of their names."),
    maxTeams: Count.optional().describe(
      `How many of its teams may be at work at once. The default is ${TRIGGER_LIMITS.defaultTeams}.`,
    ),
    maxDailyBudgetUsd: z
      .number()
      .positive()
      .max(1_000_000)
      .optional()
      .describe('The most that its teams may spend together in any 24 hours.'),
  })
  .meta({ id: 'CreateTrigger' });
export type CreateTrigger = z.infer<typeof CreateTrigger>;

export const UpdateTrigger = CreateTrigger.extend({
  team: changesTo(CreateTrigger.shape.team.shape),
  maxDailyBudgetUsd: CreateTrigger.shape.maxDailyBudgetUsd.nullable().describe('Null lifts the daily budget.'),
})
  .partial()
  .meta({ id: 'UpdateTrigger' });
export type UpdateTrigger = z.infer<typeof UpdateTrigger>;

export const Trigger = namedObject('Trigger', {
  id: TriggerId.describe('What routes call it by.'),
  label: z.string().describe('Each open issue with this label gets a team.'),
  repository: z.string().describe("The repository's page on its forge."),
  team: z.record(z.string(), z.unknown()).describe('The body that teams are made from, less its secrets.'),
  maxTeams: z.int().describe('How many of its teams may be at work at once.'),
  maxDailyBudgetUsd: z.number().nullable().describe('The most that its teams may spend together in any 24 hours.'),
  spentUsd: z.number().describe('By its teams, in the last 24 hours.'),
  waiting: z.array(z.int()).describe('The labelled issues that have no team yet.'),
  teams: z
    .array(
      z.object({
        name: Name.describe("The team's name."),
        issue: z.int().nullable().describe('The issue that it was made for.'),
        status: TeamStatus.describe("The team's status."),
      }),
    )
    .describe(`The latest ${TRIGGER_LIMITS.listedTeams} teams that it made, newest first.`),
  lastError: Incident.nullable().describe('Why the latest look at the forge failed, or a team could not be made.'),
  createdBy: Person.nullable().describe(
    'The person whose teams it makes, while they have a token. Null for the admin.',
  ),
  createdAt: Time.describe('When it was made.'),
});
export type Trigger = z.infer<typeof Trigger>;
