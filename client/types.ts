export type { Agent, AgentStatus, CreateAgent } from '../schema/agents/agent.ts';
export type { BackgroundCommand } from '../schema/agents/command.ts';
export type { DeltaFrame, EventData, EventType, TeamEvent } from '../schema/api/events.ts';
export type { BodyOf, Operation, ParamsOf, QueryOf, ResponseOf } from '../schema/api/routes/index.ts';
export type { Token, WithheldEvent } from '../schema/api/token.ts';
export type { CreateWebhook, Delivery, NewWebhook, Webhook } from '../schema/api/webhook.ts';
export type { ErrorCode, Problem } from '../schema/basics/errors.ts';
export type { Page } from '../schema/basics/fields.ts';
export type { Usage } from '../schema/basics/usage.ts';
export type { AnswerApproval, Approval, Question } from '../schema/teams/approval.ts';
export type { Check } from '../schema/teams/check.ts';
export type { ChangedFile, Diff, Flag, Merge } from '../schema/teams/merge.ts';
export type { Message, SendMessage } from '../schema/teams/message.ts';
export type { TeamPullRequest } from '../schema/teams/pull-request.ts';
export type { Report } from '../schema/teams/report.ts';
export type { Review, ReviewFinding } from '../schema/teams/review.ts';
export type { Run, TimeSpent } from '../schema/teams/run.ts';
export type {
  CreateMailSchedule,
  CreateTeamSchedule,
  MailSchedule,
  TeamSchedule,
  UpdateMailSchedule,
  UpdateTeamSchedule,
} from '../schema/teams/schedule.ts';
export type { Need, TeamSummary } from '../schema/teams/summary.ts';
export type { CreateTask, Task, TaskStatus, UpdateTask } from '../schema/teams/task.ts';
export type { Team, TeamStatus } from '../schema/teams/team.ts';
export type { CreateTeam, UpdateTeam } from '../schema/teams/team-settings.ts';
export type { CreateTrigger, Trigger, UpdateTrigger } from '../schema/teams/trigger.ts';
