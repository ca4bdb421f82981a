import { z } from 'zod';
import { Agent } from '../agents/agent.ts';
import { Workflow } from '../agents/workflow.ts';
import { Time } from '../basics/fields.ts';
import { Usage } from '../basics/usage.ts';
import { Compacted } from '../models/context.ts';
import { Approval } from '../teams/approval.ts';
import { Check } from '../teams/check.ts';
import { Finding } from '../teams/finding.ts';
import { Merge, Shelf } from '../teams/merge.ts';
import { Message } from '../teams/message.ts';
import { Run, RunOutcome } from '../teams/run.ts';
import { MailSchedule, ScheduleNews } from '../teams/schedule.ts';
import { Task } from '../teams/task.ts';
import { Team, TeamWarning } from '../teams/team.ts';

const Call = z.object({ id: z.string(), name: z.string(), input: z.unknown() });

/** Each stored event's type with its `data`. Long texts in tool events are clipped; the transcript has them whole. */
export const EVENT_DATA = {
  'team.created': Team,
  'team.updated': Team,
  'team.status': Team.pick({ status: true, reason: true }),
  'team.published': Team.pick({ head: true, published: true, pushed: true }).extend({ error: z.string().nullable() }),
  'team.pull_request': Team.pick({ pullRequest: true, forgeError: true }),
  'team.verified': z.object({
    head: z.string(),
    passed: z.boolean(),
    output: z.string(),
    checkId: z.string().nullable().describe('The run of the checks. Null in events of earlier releases.'),
  }),
  'team.base_checked': Check.pick({ outcome: true, reason: true, failures: true }).extend({
    checkId: z.string(),
    reused: z.boolean().describe("Whether this is an earlier team's verdict on the same commit."),
  }),
  'team.warning': TeamWarning,
  'agent.created': Agent,
  'agent.status': Agent.pick({ status: true, waitingOn: true, waitingFor: true, outage: true, error: true }),
  'agent.turn': z.object({
    index: z.int(),
    text: z.string(),
    stopReason: z.string(),
    model: z.string(),
    usage: Usage,
    costUsd: z.number(),
    contextTokens: z.int(),
    contextWindow: z.int(),
  }),
  'agent.spent': z
    .object({ model: z.string(), usage: Usage, costUsd: z.number() })
    .describe('What a call cost that became no turn, such as a compaction or a reply that was thrown away.'),
  'agent.compacted': Compacted,
  'agent.cleared': Compacted.pick({ index: true }),
  'tool.started': Call,
  'tool.finished': Call.extend({ output: z.string(), isError: z.boolean(), denied: z.boolean() }),
  'task.created': Task,
  'task.updated': Task,
  'message.sent': Message,
  'message.delivered': Message.pick({ id: true, from: true, to: true }),
  'approval.requested': Approval,
  'approval.answered': Approval,
  'approval.withdrawn': Approval,
  'merge.updated': Merge,
  'run.queued': Run,
  'run.started': Run,
  'run.progress': Run,
  'run.finished': Run.extend({ outcome: RunOutcome }),
  'work.shelved': Shelf,
  'schedule.created': MailSchedule,
  'schedule.updated': MailSchedule,
  'schedule.fired': ScheduleNews,
  'schedule.skipped': ScheduleNews.extend({ reason: z.string() }),
  'schedule.ended': ScheduleNews.pick({ id: true }).extend({ reason: z.string() }),
  'workflow.started': Workflow.pick({ title: true, description: true, phases: true }),
  'workflow.phase': z.object({ phase: z.string() }),
  'workflow.log': z.object({ text: z.string() }),
  'findings.reported': z.object({ taskId: z.string().nullable(), findings: z.array(Finding) }),
} as const;

export type EventType = keyof typeof EVENT_DATA;
export type EventData<Type extends EventType> = z.infer<(typeof EVENT_DATA)[Type]>;

export type TeamEvent = {
  [Type in EventType]: { seq: number; type: Type; at: string; team: string; agent?: string; data: EventData<Type> };
}[EventType];

export const TeamEvent = z
  .union(
    Object.entries(EVENT_DATA).map(([type, data]) =>
      z.object({ seq: z.int(), type: z.literal(type), at: Time, team: z.string(), agent: z.string().optional(), data }),
    ),
  )
  .meta({ id: 'Event' });

/** A preview of text that a model is still writing. It is not stored, and may be dropped. `LiveText` joins them. */
export interface DeltaFrame {
  type: 'agent.delta';
  at: string;
  team: string;
  agent: string;
  data: {
    text: string;
    /** The length of the reply before `text`. 0 begins a reply, or another try at one. */
    offset: number;
    /** For readers that have missed some: the reply up to `offset`, or the end of that. `text` is then empty. */
    earlier?: string;
  };
}

export const AfterQuery = z.strictObject({ after: z.coerce.number().int().min(0).default(0) });
