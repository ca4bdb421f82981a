import type { Agent } from '../schema/agents/agent.ts';
import { roleOf } from '../schema/agents/roles.ts';
import type { PermissionMode } from '../schema/basics/fields.ts';
import { firstLine, withoutCredentials } from '../schema/basics/text.ts';
import { addSpending, NO_SPENDING, usageAndCost } from '../schema/basics/usage.ts';
import type { AgentRow, MergeReview, MergeRow, MessageRow, TaskRow, TeamRow } from '../schema/tables/index.ts';
import { branchWorkOf } from '../schema/tables/index.ts';
import type { Merge } from '../schema/teams/merge.ts';
import type { Message } from '../schema/teams/message.ts';
import { optionsOf } from '../schema/teams/pull-request.ts';
import type { Review } from '../schema/teams/review.ts';
import type { Task } from '../schema/teams/task.ts';
import { branchOf, type Team } from '../schema/teams/team.ts';

export const isVerified = ({ verdict, head }: TeamRow): boolean => verdict?.commit === head.commit && verdict.passed;

export const modeOf = (agent: AgentRow, team: TeamRow): PermissionMode =>
  agent.permissionMode ?? team.settings.permissionMode;

/** The variables that are no secret: those of a trusted repository's settings, and over them the team's own. */
export const plainVariablesOf = ({ settings, repoRules }: TeamRow): Record<string, string> => ({
  ...(settings.trustRepo && repoRules.env),
  ...settings.vars,
});

/** A row that an earlier release published has no state of its own: there, published with `push` meant pushed. */
export function pushedHeadOf(team: Pick<TeamRow, 'publishState' | 'publishedHead' | 'settings'>): string | null {
  const { publishState, publishedHead, settings } = team;
  if (publishState) return publishState.pushedHead;
  return settings.push ? publishedHead : null;
}

export const redChecksOf = ({ forge, head }: Pick<TeamRow, 'forge' | 'head'>): string[] =>
  forge?.pullRequest?.state === 'open' && forge.redChecks?.commit === head.commit ? forge.redChecks.names : [];

export function teamView(team: TeamRow): Team {
  const total = Object.values(team.spending).reduce(addSpending, NO_SPENDING);
  const base = team.baseCheck?.isDue ? null : team.baseCheck?.last;
  return {
    id: team.id,
    name: team.name,
    goal: team.goal,
    dismissedAt: team.dismissal?.at ?? null,
    status: team.status,
    reason: team.reason,
    stalledOn: team.stalledOn,
    repo: team.source.location && withoutCredentials(team.source.location),
    baseRef: team.source.ref,
    base: team.base,
    branch: branchOf(team.name),
    head: team.head.commit,
    verified: isVerified(team),
    baseCheck: team.baseCheck && (base?.outcome ?? 'pending'),
    baseCheckId: base?.id ?? null,
    baseCheckReason: base?.reason ?? null,
    published: team.publishedHead === team.head.commit,
    pushed: pushedHeadOf(team) === team.head.commit,
    publishError: team.publishError,
    ...team.settings,
    issue: team.forge?.issue ?? null,
    pullRequest: team.forge?.pullRequest ?? null,
    pullRequestOptions: optionsOf(team.settings.pullRequest),
    redChecks: redChecksOf(team),
    forgeError: team.forge?.error ?? null,
    envNames: Object.keys(team.env),
    setupEnvNames: Object.keys(team.setupEnv),
    mcpServerNames: Object.keys(team.mcpServers),
    warnings: team.warnings ?? [],
    result: team.result,
    structuredOutput: team.structuredOutput,
    turns: team.turns,
    ...usageAndCost(total),
    apiMs: total.apiMs,
    modelUsage: Object.fromEntries(Object.entries(team.spending).map(([model, spent]) => [model, usageAndCost(spent)])),
    lastSeq: team.lastSeq,
    createdBy: team.createdBy,
    origin: team.origin,
    createdAt: team.createdAt.toISOString(),
    updatedAt: team.updatedAt.toISOString(),
  };
}

export function agentView(agent: AgentRow, team: TeamRow): Agent {
  return {
    name: agent.name,
    type: agent.type,
    role: agent.role,
    description: agent.description,
    parent: agent.parent,
    parentToolUseId: agent.parentToolUseId,
    external: roleOf(agent).isExternal,
    status: agent.status,
    waitingOn: agent.waitingOn,
    waitingFor: agent.waitingFor,
    outage: agent.outage,
    taskId: agent.taskId?.toString() ?? null,
    model: agent.model,
    permissionMode: modeOf(agent, team),
    result: agent.result,
    structuredOutput: agent.structuredOutput,
    error: agent.error,
    errorCode: agent.errorCode,
    turns: agent.turns,
    contextTokens: agent.lastStep?.tokens ?? 0,
    contextWindow: agent.lastStep?.window ?? null,
    ...usageAndCost(agent.spending),
    createdAt: agent.createdAt.toISOString(),
  };
}

export function taskView(task: TaskRow): Task {
  return {
    id: String(task.id),
    subject: task.subject,
    description: task.description,
    activeForm: task.activeForm,
    status: task.status,
    owner: task.owner,
    agentType: task.agentType,
    blockedBy: task.blockedBy.map(String),
    blocks: task.blocks.map(String),
    ready: task.status === 'pending' && task.openBlockers === 0,
    reverted: task.reverted,
    result: task.result,
    structuredOutput: task.structuredOutput,
    metadata: task.metadata,
    version: task.version,
    createdAt: task.createdAt.toISOString(),
    updatedAt: task.updatedAt.toISOString(),
  };
}

export function messageView(message: MessageRow): Message {
  return {
    id: String(message.id),
    type: message.type,
    from: message.sender,
    to: message.recipient,
    content: message.content,
    summary: message.summary,
    requestId: message.requestId,
    approve: message.approve,
    createdAt: message.createdAt.toISOString(),
    deliveredAt: message.deliveredAt?.toISOString() ?? null,
    returnedAt: message.returnedAt?.toISOString() ?? null,
  };
}

export function reasonOfMerge({ status, check, output }: MergeRow): string | null {
  if (check) return check.outcome === 'passed' ? null : check.reason;
  return status === 'landed' || output === null ? null : firstLine(output, 1_000);
}

export const reviewView = ({ candidate: _candidate, ...review }: MergeReview): Review => review;

export function mergeView(merge: MergeRow): Merge {
  const work = branchWorkOf(merge.work);
  return {
    id: String(merge.id),
    agent: merge.agent,
    taskId: merge.taskId?.toString() ?? null,
    subject: merge.subject,
    branchWork: work ? { kind: work.kind, taskId: work.kind === 'revert' ? String(work.taskId) : null } : null,
    status: merge.status,
    commit: merge.commit,
    verified: merge.verified,
    reason: reasonOfMerge(merge),
    output: merge.output,
    checkId: merge.check?.id ?? null,
    flags: merge.flags,
    review: merge.review && reviewView(merge.review),
    conflicts: merge.conflicts,
    waitsFor: merge.waitsFor ?? [],
    createdAt: merge.createdAt.toISOString(),
    finishedAt: merge.finishedAt?.toISOString() ?? null,
  };
}
