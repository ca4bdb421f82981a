import { z } from 'zod';
import { Name, namedObject, Time } from '../basics/fields.ts';

export const Run = namedObject(
  {
    id: 'Run',
    description:
      "The team's `setup` or `verify` while it is under way, or an agent's command for as long as it waits for a core.",
  },
  {
    id: z.string().describe('The same in all its events.'),
    kind: z
      .enum(['setup', 'verify', 'command'])
      .describe("The team's `setup` or `verify`, or an agent's `command` that waits for a core."),
    command: z.string().describe('Its first line.'),
    status: z.enum(['queued', 'running']).describe('`queued` waits for a core.'),
    since: Time.describe('When it got this status.'),
    elapsedMs: z.int().describe('How long ago that is.'),
    agents: z.array(Name).describe('The agents that wait for it.'),
    holdsMergeQueue: z.boolean().describe('Whether the merge queue waits for it.'),
    output: z.string().describe('The end of what it has printed so far.'),
  },
);
export type Run = z.infer<typeof Run>;

export const RunOutcome = z.enum(['passed', 'failed', 'stopped', 'lost']);
export type RunOutcome = z.infer<typeof RunOutcome>;

export const TimeSpent = namedObject('TimeSpent', {
  elapsedMs: z.int().describe('How long the team has been running or waiting.'),
  partsMs: z
    .object({
      model: z.int().describe("Waiting for models' replies."),
      setup: z.int().describe('Running `setup`.'),
      checks: z.int().describe('Running `verify`.'),
      commands: z.int().describe("Running agents' commands."),
      waiting: z.int().describe('None of those went on, and something waited, as for a person, a core or money.'),
      other: z.int().describe('All the rest.'),
    })
    .describe('They add up to `elapsedMs`. What goes on at the same moment shares it equally.'),
  queuedMs: z.int().describe('How long commands have waited for a core, added up.'),
});
export type TimeSpent = z.infer<typeof TimeSpent>;
