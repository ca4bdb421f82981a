import { z } from 'zod';
import { Agent } from '../agents/agent.ts';
import { Workflow } from '../agents/workflow.ts';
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

const Call = z.object({
  id: z.string().describe('The id that the model gave the call.'),
  name: z.string().describe("The tool's name."),
  input: z.unknown().describe("The call's input. Long texts are clipped."),
});

/** Each stored event's type with its `data`. Long texts in tool events are clipped; the transcript has them whole. */
export const EVENT_DATA = {
  'team.created': Team,
  'team.updated': Team,
  'team.status': Team.pick({ status: true, reason: true }),
  'team.published': Team.pick({ head: true, published: true, pushed: true }).extend({
    error: z.string().nullable().describe('Why publishing or pushing failed.'),
  }),
  'team.pull_request': Team.pick({ pullRequest: true, redChecks: true, forgeError: true }),
  'team.verified': z.object({
    head: z.string().describe('The commit that was checked.'),
    passed: z.boolean().describe('Whether `verify` passed on it.'),
    output: z.string().describe('What it printed.'),
    checkId: z.string().nullable().describe('The run of the checks. Null in events of earlier releases.'),
  }),
  'team.base_checked': Check.pick({ outcome: true, reason: true, failures: true }).extend({
    checkId: z.string().describe('The check, for `GET /v1/teams/{team}/checks/{check}`.'),
    reused: z.boolean().describe("Whether this is an earlier team's verdict on the same commit."),
  }),
  'team.warning': TeamWarning,
  'agent.created': Agent,
  'agent.status': Agent.pick({ status: true, waitingOn: true, waitingFor: true, outage: true, error: true }),
  'agent.turn': z.object({
    index: z.int().describe("The reply's turn in the transcript."),
    text: z.string().describe('What the model said, clipped if it is long.'),
    stopReason: z.string().describe('Why the reply ended, such as `end_turn` or `tool_use`.'),
    model: z.string().describe('The model that replied.'),
    usage: Usage,
    costUsd: z.number().describe('What this reply cost, in US dollars.'),
    contextTokens: z.int().describe("The size of the agent's context, in tokens."),
    contextWindow: z.int().describe('How many tokens fit in it.'),
  }),
  'agent.spent': z
    .object({
      model: z.string().describe('The model that was called.'),
      usage: Usage,
      costUsd: z.number().describe('What the call cost, in US dollars.'),
    })
    .describe('What a call cost that became no turn, such as a compaction or a reply that was thrown away.'),
  'agent.compacted': Compacted,
  'agent.cleared': Compacted.pick({ index: true }),
  'tool.started': Call,
  'tool.finished': Call.extend({
    output: z.string().describe("The call's result. A long one is clipped."),
    isError: z.boolean().describe('Whether the call failed.'),
    denied: z.boolean().describe('Whether it was refused permission to run.'),
  }),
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
  'run.finished': Run.extend({ outcome: RunOutcome.describe('How it ended. `lost` means that its worker went.') }),
  'work.shelved': Shelf,
  'schedule.created': MailSchedule,
  'schedule.updated': MailSchedule,
  'schedule.fired': ScheduleNews,
  'schedule.skipped': ScheduleNews.extend({ reason: z.string().describe('Why it did not fire.') }),
  'schedule.ended': ScheduleNews.pick({ id: true }).extend({
    reason: z.string().describe('Why it will not fire again.'),
  }),
  'workflow.started': Workflow.pick({ title: true, description: true, phases: true }),
  'workflow.phase': z.object({ phase: z.string().describe("The phase's title.") }),
  'workflow.log': z.object({ text: z.string().describe('The line.') }),
  'findings.reported': z.object({
    taskId: z.string().nullable().describe('The task that the agent had.'),
    findings: z.array(Finding).describe("They replace the agent's earlier ones for that task."),
  }),
} as const;

export type EventType = keyof typeof EVENT_DATA;
export type EventData<Type extends EventType> = z.infer<(typeof EVENT_DATA)[Type]>;

export type TeamEvent = {
  [Type in EventType]: { seq: number; type: Type; at: string; team: string; agent?: string; data: EventData<Type> };
}[EventType];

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

export const AfterQuery = z.strictObject({
  after: z.coerce.number().int().min(0).default(0).describe('Only the events after this `seq`.'),
});
