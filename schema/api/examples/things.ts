// One team at work, as the API's answers show it.
import type { Agent } from '../../agents/agent.ts';
import type { Usage } from '../../basics/usage.ts';
import type { Approval } from '../../teams/approval.ts';
import type { Merge } from '../../teams/merge.ts';
import type { Message } from '../../teams/message.ts';
import type { Schedule } from '../../teams/schedule.ts';
import type { Task } from '../../teams/task.ts';
import type { Team } from '../../teams/team.ts';
import { DEFAULT_SETTINGS } from '../../teams/team-settings.ts';

export const EARLIER = '2030-01-30T21:00:00.000Z';
export const LATER = '2030-01-30T21:04:12.000Z';
export const BASE = '3f1c9a7e5b2d48c6a0e4f7b9d1c3e5a7f9b0d2c4';
export const HEAD = '9b7d5f3a1c0e2a4c6e8b0d1f3a5c7e9b2d4f6a8c';
export const REPO = '/path/to/repo';

const usage: Usage = {
  inputTokens: 1_204,
  outputTokens: 3_310,
  cacheReadInputTokens: 182_400,
  cacheCreationInputTokens: 21_950,
};

export const team: Team = {
  id: '6d0e4c57-0b1f-4c52-9d53-2f6a8f0c41e7',
  name: 'docs',
  goal: 'Fix the broken links',
  status: 'running',
  reason: null,
  stalledOn: null,
  repo: REPO,
  baseRef: 'main',
  base: BASE,
  branch: 'muster/docs',
  head: HEAD,
  verified: true,
  baseCheck: 'passed',
  baseCheckId: '1',
  baseCheckReason: 'exit code 0',
  published: true,
  pushed: false,
  publishError: null,
  ...DEFAULT_SETTINGS,
  verify: 'npm test',
  maxBudgetUsd: 20,
  issue: null,
  pullRequest: null,
  pullRequestOptions: null,
  redChecks: [],
  forgeError: null,
  envNames: [],
  setupEnvNames: [],
  mcpServerNames: [],
  warnings: [],
  result: null,
  structuredOutput: null,
  turns: 12,
  usage,
  costUsd: 0.19,
  apiMs: 84_300,
  modelUsage: { 'claude-sonnet-4-5': { usage, costUsd: 0.19 } },
  lastSeq: 87,
  dismissedAt: null,
  createdBy: null,
  origin: null,
  createdAt: EARLIER,
  updatedAt: LATER,
};

export const agent: Agent = {
  name: 'ann',
  type: 'general-purpose',
  role: 'teammate',
  description: null,
  parent: null,
  parentToolUseId: null,
  external: false,
  status: 'idle',
  waitingOn: null,
  waitingFor: null,
  outage: null,
  taskId: null,
  model: 'claude-sonnet-4-5',
  permissionMode: 'acceptEdits',
  result: 'I fixed two links in the README.',
  structuredOutput: null,
  error: null,
  errorCode: null,
  turns: 12,
  contextTokens: 23_154,
  contextWindow: 200_000,
  usage,
  costUsd: 0.19,
  createdAt: EARLIER,
};

export const task: Task = {
  id: '1',
  subject: "Fix the README's links",
  description: '',
  activeForm: null,
  status: 'pending',
  owner: null,
  agentType: null,
  blockedBy: [],
  blocks: [],
  ready: true,
  reverted: false,
  result: null,
  structuredOutput: null,
  metadata: {},
  version: 1,
  createdAt: EARLIER,
  updatedAt: EARLIER,
};

export const message: Message = {
  id: '1',
  type: 'message',
  from: 'user',
  to: 'ann',
  content: 'Leave the changelog as it is.',
  summary: null,
  requestId: null,
  approve: null,
  createdAt: LATER,
  deliveredAt: null,
  returnedAt: null,
};

export const approval: Approval = {
  id: '1',
  kind: 'plan',
  request: { plan: 'List the links, try each, and fix those that fail.' },
  agent: 'ann',
  reviewer: 'user',
  status: 'pending',
  feedback: null,
  answers: null,
  answeredBy: null,
  createdAt: EARLIER,
  answeredAt: null,
};

export const merge: Merge = {
  id: '1',
  agent: 'ann',
  taskId: '1',
  subject: task.subject,
  status: 'landed',
  commit: HEAD,
  verified: true,
  reason: null,
  output: '42 tests passed\n',
  checkId: '2',
  flags: [],
  review: null,
  conflicts: [],
  waitsFor: [],
  branchWork: null,
  createdAt: EARLIER,
  finishedAt: LATER,
};

export const schedule: Schedule = {
  id: '1',
  cron: '0 22 * * 1-5',
  at: null,
  timezone: 'Europe/Berlin',
  nextAt: '2030-01-31T21:00:00.000Z',
  runs: 0,
  lastRunAt: null,
  skips: 0,
  lastSkip: null,
  createdAt: LATER,
};
