import { z } from 'zod';
import { Agent, CreateAgent } from '../agents/agent.ts';
import { BackgroundCommand } from '../agents/command.ts';
import { Workflow } from '../agents/workflow.ts';
import { PageQuery, pageOf, WaitQuery } from '../basics/fields.ts';
import { AgentContext, ContextQuery } from '../models/context.ts';
import { TranscriptTurn } from '../models/transcript.ts';
import { AgentType } from '../project/agent-types.ts';
import { Memory, MemoryFile, MemoryQuery } from '../project/memory.ts';
import { ProjectFile } from '../project/project-files.ts';
import { AnswerApproval, Approval, ApprovalStatus } from '../teams/approval.ts';
import { Check } from '../teams/check.ts';
import { Finding } from '../teams/finding.ts';
import { Diff, Merge } from '../teams/merge.ts';
import { AcknowledgeMail, Message, SendMessage, SentMessage } from '../teams/message.ts';
import { Report } from '../teams/report.ts';
import { ClaimTask, CreateTask, Task, UpdateTask } from '../teams/task.ts';
import { CreateTeam, SyncTeam, Team, UpdateTeam } from '../teams/team.ts';
import { AfterQuery, TeamEvent } from './events.ts';
import { type Access, CreateToken, NewToken, Token, WithheldEvent } from './token.ts';
import { UNATTENDED_API } from './unattended-routes.ts';
import { Worker } from './worker.ts';

export interface Route {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  /** The narrowest token that may call it. Its handler checks what the body asks for. */
  access: Access;
  summary: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** Null is sent as 204. */
  response: z.ZodType;
  created?: true;
}

const T = '/v1/teams/{team}';
const A = `${T}/agents/{agent}`;
const Warning = z.object({ file: z.string(), message: z.string() });

/** Every JSON route. The server's validation, its OpenAPI document and the client's types all come from here. */
export const API = {
  createTeam: {
    method: 'POST',
    path: '/v1/teams',
    access: 'admin',
    summary: 'Make a team',
    body: CreateTeam,
    response: Team,
    created: true,
  },
  listTeams: {
    method: 'GET',
    path: '/v1/teams',
    access: 'member',
    summary: 'List teams',
    query: PageQuery,
    response: pageOf(Team),
  },
  getTeam: {
    method: 'GET',
    path: T,
    access: 'member',
    summary: 'Get a team, or wait until it no longer runs',
    query: WaitQuery,
    response: Team,
  },
  updateTeam: {
    method: 'PATCH',
    path: T,
    access: 'admin',
    summary: "Change a team's settings",
    body: UpdateTeam,
    response: Team,
  },
  deleteTeam: {
    method: 'DELETE',
    path: T,
    access: 'admin',
    summary: 'Delete a team, with its records and its refs in the hub',
    query: z.strictObject({ force: z.enum(['true', 'false']).optional() }),
    response: z.null(),
  },
  stopTeam: { method: 'POST', path: `${T}/stop`, access: 'team', summary: 'Stop a team for good', response: Team },
  pauseTeam: {
    method: 'POST',
    path: `${T}/pause`,
    access: 'team',
    summary: 'Pause a team after the steps under way',
    response: Team,
  },
  resumeTeam: {
    method: 'POST',
    path: `${T}/resume`,
    access: 'team',
    summary: 'Resume a paused, stalled or failed team',
    response: Team,
  },
  syncTeam: {
    method: 'POST',
    path: `${T}/sync`,
    access: 'team',
    summary: "Merge the source's newer commits",
    body: SyncTeam,
    response: Team,
  },
  getTeamDiff: {
    method: 'GET',
    path: `${T}/diff`,
    access: 'member',
    summary: "The team branch's changes",
    response: Diff,
  },
  getReport: {
    method: 'GET',
    path: `${T}/report`,
    access: 'team',
    summary: 'What landed, what failed and what it cost; Markdown alone with format=markdown or Accept: text/markdown',
    query: z.strictObject({ format: z.enum(['json', 'markdown']).optional() }),
    response: Report,
  },
  listMerges: {
    method: 'GET',
    path: `${T}/merges`,
    access: 'member',
    summary: 'List merges',
    query: PageQuery,
    response: pageOf(Merge),
  },
  getCheck: {
    method: 'GET',
    path: `${T}/checks/{check}`,
    access: 'member',
    summary: 'Get one run of setup and verify, with its whole output',
    response: Check,
  },
  listWorkflows: {
    method: 'GET',
    path: `${T}/workflows`,
    access: 'member',
    summary: 'List workflows, with their phases, logs and agents',
    query: PageQuery,
    response: pageOf(Workflow),
  },
  listFindings: {
    method: 'GET',
    path: `${T}/findings`,
    access: 'member',
    summary: 'List what reviews have found',
    query: PageQuery,
    response: pageOf(Finding),
  },
  listEvents: {
    method: 'GET',
    path: `${T}/events`,
    access: 'member',
    summary: 'List events',
    query: PageQuery.extend(AfterQuery.shape),
    response: pageOf(z.union([TeamEvent, WithheldEvent])),
  },

  createAgent: {
    method: 'POST',
    path: `${T}/agents`,
    access: 'team',
    summary: 'Add a member',
    body: CreateAgent,
    response: Agent,
    created: true,
  },
  listAgents: {
    method: 'GET',
    path: `${T}/agents`,
    access: 'member',
    summary: 'List members',
    query: PageQuery,
    response: pageOf(Agent),
  },
  getAgent: {
    method: 'GET',
    path: A,
    access: 'member',
    summary: 'Get a member, or wait until it rests',
    query: WaitQuery,
    response: Agent,
  },
  stopAgent: {
    method: 'POST',
    path: `${A}/stop`,
    access: 'member',
    summary: 'Stop a member and its children',
    response: Agent,
  },
  listCommands: {
    method: 'GET',
    path: `${T}/commands`,
    access: 'member',
    summary: "List background commands; a member's token gets only its own",
    query: PageQuery,
    response: pageOf(BackgroundCommand),
  },
  stopCommand: {
    method: 'POST',
    path: `${A}/commands/{command}/stop`,
    access: 'self',
    summary: 'Stop a background command. Its agent is told, and goes on',
    response: BackgroundCommand,
  },
  getTranscript: {
    method: 'GET',
    path: `${A}/transcript`,
    access: 'self',
    summary: "List an agent's turns",
    query: PageQuery,
    response: pageOf(TranscriptTurn),
  },
  getContext: {
    method: 'GET',
    path: `${A}/context`,
    access: 'self',
    summary: "Where an agent's tokens go and how its cache does; with step, that step's exact request",
    query: ContextQuery,
    response: AgentContext,
  },
  compactAgent: {
    method: 'POST',
    path: `${A}/compact`,
    access: 'team',
    summary: "Replace an agent's conversation with a summary",
    response: Agent,
  },
  clearAgent: {
    method: 'POST',
    path: `${A}/clear`,
    access: 'team',
    summary: 'Have a resting agent forget its conversation',
    response: Agent,
  },
  getAgentDiff: {
    method: 'GET',
    path: `${A}/diff`,
    access: 'member',
    summary: "An agent's unlanded changes",
    response: Diff,
  },
  listAgentTypes: {
    method: 'GET',
    path: `${T}/agent-types`,
    access: 'member',
    summary: 'List agent types',
    query: PageQuery,
    response: pageOf(AgentType).extend({ warnings: z.array(Warning) }),
  },
  listProjectFiles: {
    method: 'GET',
    path: `${T}/project-files`,
    access: 'member',
    summary: 'List instructions, rules, skills and commands',
    query: PageQuery,
    response: pageOf(ProjectFile).extend({ warnings: z.array(Warning) }),
  },

  createTask: {
    method: 'POST',
    path: `${T}/tasks`,
    access: 'member',
    summary: 'Add a task',
    body: CreateTask,
    response: Task,
    created: true,
  },
  listTasks: {
    method: 'GET',
    path: `${T}/tasks`,
    access: 'member',
    summary: 'List tasks that are not deleted',
    query: PageQuery,
    response: pageOf(Task),
  },
  claimTask: {
    method: 'POST',
    path: `${T}/tasks/claim`,
    access: 'member',
    summary: 'Claim a ready task',
    body: ClaimTask,
    response: Task.nullable(),
  },
  getTask: {
    method: 'GET',
    path: `${T}/tasks/{id}`,
    access: 'member',
    summary: 'Get a task, or wait until it is closed',
    query: WaitQuery,
    response: Task,
  },
  updateTask: {
    method: 'PATCH',
    path: `${T}/tasks/{id}`,
    access: 'member',
    summary: 'Change a task',
    body: UpdateTask,
    response: Task,
  },

  sendMessage: {
    method: 'POST',
    path: `${T}/messages`,
    access: 'member',
    summary: 'Send mail',
    body: SendMessage,
    response: SentMessage,
    created: true,
  },
  listMessages: {
    method: 'GET',
    path: `${T}/messages`,
    access: 'member',
    summary: "List all mail, or for a member's token its own",
    query: PageQuery,
    response: pageOf(Message),
  },
  getInbox: {
    method: 'GET',
    path: `${A}/inbox`,
    access: 'self',
    summary: 'List unread mail, or wait for some',
    query: PageQuery.extend(WaitQuery.shape),
    response: pageOf(Message),
  },
  acknowledgeMail: {
    method: 'POST',
    path: `${A}/inbox/ack`,
    access: 'self',
    summary: "Mark an external member's mail as read",
    body: AcknowledgeMail,
    response: z.object({ acknowledged: z.int() }),
  },

  listApprovals: {
    method: 'GET',
    path: `${T}/approvals`,
    access: 'member',
    summary: 'List permission requests, plans and questions',
    query: PageQuery.extend({ status: ApprovalStatus.optional() }),
    response: pageOf(Approval),
  },
  getApproval: {
    method: 'GET',
    path: `${T}/approvals/{approval}`,
    access: 'member',
    summary: 'Get an approval',
    response: Approval,
  },
  answerApproval: {
    method: 'POST',
    path: `${T}/approvals/{approval}`,
    access: 'member',
    summary: 'Answer an approval',
    body: AnswerApproval,
    response: Approval,
  },

  ...UNATTENDED_API,

  createToken: {
    method: 'POST',
    path: '/v1/tokens',
    access: 'admin',
    summary: 'Make a scoped token',
    body: CreateToken,
    response: NewToken,
    created: true,
  },
  listTokens: {
    method: 'GET',
    path: '/v1/tokens',
    access: 'admin',
    summary: 'List scoped tokens',
    query: PageQuery,
    response: pageOf(Token),
  },
  revokeToken: {
    method: 'DELETE',
    path: '/v1/tokens/{tokenId}',
    access: 'admin',
    summary: 'Revoke a token, and end its streams and waits',
    response: z.null(),
  },

  listMemories: {
    method: 'GET',
    path: '/v1/memories',
    access: 'installation',
    summary: "List the files of agents' memory",
    query: MemoryQuery,
    response: pageOf(Memory),
  },
  getMemory: {
    method: 'GET',
    path: '/v1/memories/{memoryId}',
    access: 'installation',
    summary: 'Get a memory file, with its content',
    response: MemoryFile,
  },
  deleteMemory: {
    method: 'DELETE',
    path: '/v1/memories/{memoryId}',
    access: 'admin',
    summary: 'Delete a memory file',
    response: z.null(),
  },

  listWorkers: {
    method: 'GET',
    path: '/v1/workers',
    access: 'installation',
    summary: 'List live workers',
    query: PageQuery,
    response: pageOf(Worker),
  },
} as const satisfies Record<string, Route>;

export type Operation = keyof typeof API;

type ParamNames<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamNames<Rest> : never;
export type ParamsOf<Op extends Operation> = Record<ParamNames<(typeof API)[Op]['path']>, string>;
export type QueryOf<Op extends Operation> = (typeof API)[Op] extends { query: infer Query } ? z.output<Query> : object;
export type BodyOf<Op extends Operation> = (typeof API)[Op] extends { body: infer Body } ? z.output<Body> : undefined;
export type ResponseOf<Op extends Operation> = z.output<(typeof API)[Op]['response']>;
