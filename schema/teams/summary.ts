import { z } from 'zod';
import { namedObject, Time } from '../basics/fields.ts';
import { Team } from './team.ts';

/** The most pressing first, which is their order in a summary. */
export const NeedKind = z.enum([
  'approval',
  'budget',
  'no_worker',
  'outage',
  'red_base',
  'failed',
  'failed_task',
  'failed_agent',
  'stalled',
  'out_of_time',
  'unpublished',
  'unpushed',
  'lost_work',
  'forge',
  'red_ci',
  'review',
  'paused',
  'external',
  'timer',
]);
export type NeedKind = z.infer<typeof NeedKind>;

export const Need = namedObject('Need', {
  kind: NeedKind.describe('What the team waits for, or what has gone wrong.'),
  needsPerson: z.boolean().describe('False while the team can still deal with it, or when waiting will do.'),
  count: z.int().describe('How many approvals, tasks, agents or checks it is about. Otherwise 1.'),
  detail: z.string().nullable().describe('One line on the cause, or on the first of several.'),
  since: Time.nullable().describe('When an outage began, or the oldest approval was asked for.'),
});
export type Need = z.infer<typeof Need>;

export const TeamState = z.enum(['attention', 'working', 'held', 'resting']);
export type TeamState = z.infer<typeof TeamState>;

/** A team as a list shows it. */
export const TeamSummary = namedObject('TeamSummary', {
  ...Team.pick({
    id: true,
    name: true,
    status: true,
    reason: true,
    repo: true,
    branch: true,
    issue: true,
    pullRequest: true,
    costUsd: true,
    dismissedAt: true,
    lastSeq: true,
    createdBy: true,
    origin: true,
    createdAt: true,
    updatedAt: true,
  }).shape,
  goal: z.string().nullable().describe("The start of the team's `goal`, or else of its `description`."),
  result: z.string().nullable().describe("The first line of the team's `result` that is no heading."),
  state: TeamState.describe(
    '`attention` when a need is for a person. Otherwise `working`, `held` by a pause, an outage, a timer or an external member, or `resting`.',
  ),
  needs: z.array(Need).describe('The most pressing first.'),
});
export type TeamSummary = z.infer<typeof TeamSummary>;
