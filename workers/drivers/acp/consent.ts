// An agent's requests for permission, put to the team's hooks and rules, and where they say so to a person.

import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import type { RequestPermissionRequest } from '@agentclientprotocol/sdk/unstable';
import { noticeText } from '../../../prompts/index.ts';
import { USER } from '../../../schema/agents/agent.ts';
import { MusterError } from '../../../schema/basics/errors.ts';
import { describeCall, type ToolCall, type ToolResult } from '../../../schema/models/transcript.ts';
import type { CallVerdict } from '../../../schema/project/hook.ts';
import type { ApprovalRow } from '../../../schema/tables/index.ts';
import { saveSession } from '../../../store/acp/sessions.ts';
import { findAnswer } from '../../../store/approvals/request.ts';
import { tell } from '../../../store/conversation/news.ts';
import { namesOf } from '../../../workspace/paths/confine.ts';
import { type KnownCall, knownCall } from '../../acp/calls.ts';
import type { PermissionEvent } from '../../acp/events.ts';
import type { LiveAgent } from '../../acp/live-agent.ts';
import { commitTurns } from '../../conversation/storage.ts';
import { blockedByHook, runPreToolHooks } from '../../hooks/calls.ts';
import type { Access } from '../../permissions/action.ts';
import type { Decision } from '../../permissions/decide.ts';
import { refusedBy } from '../../permissions/permissions.ts';
import { type Commit, PARKED } from '../../run/agent-run.ts';
import { findTool } from '../../tools/index.ts';
import { type AcpAgent, masked } from './acp-agent.ts';
import { hookKeyOf, recordCall, recordResult } from './transcript.ts';

const FILE_TOOLS = ['read', 'edit', 'write'];

/** Unless it returns true, the request has no answer yet: the agent has parked, or has to give way. */
export async function answerRequest(acp: AcpAgent, live: LiveAgent, event: PermissionEvent): Promise<boolean> {
  const { prompt, worktree } = live;
  const reported = prompt.reports.noteCall(event.request.toolCall, true);
  if (!reported) return true;
  const known = knownCall(reported.fields, worktree.commandRoot);
  const call = await commitTurns(acp, (commit) => recordCall(acp, live, commit, reported));
  // The request may say more than the report that was recorded, as that a search is really a command.
  const requested = { ...call, ...masked(acp, { name: known.name, input: known.input }) };
  const refusal = await judge(acp, live, known, requested, { ...event.request, toolCall: reported.fields });
  if (refusal === PARKED) return false;
  if (refusal) {
    await commitTurns(acp, (commit) => {
      recordResult(acp, live, commit, reported, refusal);
      // The protocol's "no" has no room for a reason.
      tell(commit.tx, commit.agent, { kind: 'permission-refused', call: describeCall(call), reason: refusal.text });
    });
    prompt.wasRefused = true;
  } else if (!(await takeCore(acp, live, known))) {
    return false;
  }
  event.answer(refusal ? 'reject' : 'allow');
  return true;
}

/** Null when the call may run. */
async function judge(
  acp: AcpAgent,
  live: LiveAgent,
  known: KnownCall,
  call: ToolCall,
  request: RequestPermissionRequest,
): Promise<ToolResult | typeof PARKED | null> {
  const { run, permissions, session } = acp;
  if (known.accesses.length === 0) return null;
  const verdict = (await runPreToolHooks(acp.hooks, { ...call, key: hookKeyOf(call) })) ?? undefined;
  if (verdict?.decision === 'deny') return blockedByHook('PreToolUse', verdict.reason);
  const reason = objectionTo(acp, live, known, request, verdict);
  const decision: Decision = reason ? { verdict: 'deny', reason } : await decideAll(acp, known, verdict);

  // An answer is for what was asked, so that it also holds if the agent has to ask again from a new process.
  const asked = { ...call, key: `acp.${session.answers}.${hash('sha1', JSON.stringify([known.name, known.input]))}` };
  const answer = session.awaited && (await findAnswer(run.db, run.agent, asked.key, 'permission'));
  if (answer) await run.commit((commit) => useAnswer(acp, commit, asked, answer));
  if (answer && decision.verdict !== 'deny')
    return answer.status === 'approved' ? null : refusedBy({ ...answer, feedback: null });
  if (decision.verdict === 'ask' || session.awaited)
    await run.commit(({ tx }) => saveSession(tx, session, { awaited: decision.verdict === 'ask' ? asked : null }));
  return permissions.enforce(asked, known.name, masked(acp, decision));
}

/** What Muster's own tools would refuse by themselves, or never attempt. */
function objectionTo(
  { files, permissions }: AcpAgent,
  { worktree }: LiveAgent,
  { accesses, hidesFiles }: KnownCall,
  { toolCall: { kind }, options }: RequestPermissionRequest,
  verdict: CallVerdict | undefined,
): string | null {
  if (kind === 'switch_mode') return 'the team sets your mode';
  if (!options.some((option) => option.kind === 'allow_once'))
    return 'your request offers no way to allow it only once';
  if (verdict?.updatedInput)
    return `a PreToolUse hook allows it only with this input: ${JSON.stringify(verdict.updatedInput)}`;
  const { deny, ask } = permissions.policy;
  if (hidesFiles && [...deny, ...ask].some(({ tool, pattern }) => pattern !== null && FILE_TOOLS.includes(tool)))
    return 'it does not say which files it touches, and the team has rules for some';
  const { home, output } = worktree.folders;
  const isOutside = (access: Access): boolean => {
    if (access.kind !== 'read' && access.kind !== 'edit') return false;
    const isScratch = resolve(worktree.commandRoot, access.path).startsWith('/tmp/');
    if (files.isSandboxed && (access.kind === 'read' || isScratch)) return false;
    return namesOf(worktree, access.path, access.kind === 'read' ? [home, output] : []).length === 0;
  };
  return accesses.some(isOutside) ? 'it reaches outside your worktree' : null;
}

/** The strictest decision on any of the files that a call touches. */
async function decideAll(
  { permissions }: AcpAgent,
  { name: tool, input, accesses }: KnownCall,
  verdict: CallVerdict | undefined,
): Promise<Decision> {
  const decisions: Decision[] = [];
  for (const access of accesses) decisions.push(await permissions.decide({ tool, input, access }, verdict));
  const asks = decisions.filter((decision) => decision.verdict === 'ask');
  const [first] = asks;
  const rules = asks.every(({ rules }) => rules.length > 0) ? [...new Set(asks.flatMap(({ rules }) => rules))] : [];
  return decisions.find(({ verdict }) => verdict === 'deny') ?? (first ? { ...first, rules } : { verdict: 'allow' });
}

async function useAnswer({ session }: AcpAgent, commit: Commit, call: ToolCall, answer: ApprovalRow): Promise<void> {
  await saveSession(commit.tx, session, { answers: session.answers + 1, awaited: null });
  const { answeredBy, feedback } = answer;
  if (feedback)
    tell(commit.tx, commit.agent, {
      kind: 'permission-note',
      call: describeCall(call),
      by: answeredBy ?? USER,
      feedback,
    });
}

/** The process that asked is gone, so the next one has to be told. An approval stays there for it to ask again. */
export async function tellOfAnswer(acp: AcpAgent, commit: Commit): Promise<void> {
  const { tx, agent } = commit;
  const { awaited } = acp.session;
  const answer = awaited && (await findAnswer(tx.db, agent, awaited.key, 'permission'));
  if (!awaited || !answer) return;
  const call = describeCall(awaited);
  if (answer.status === 'approved') return tell(tx, agent, { kind: 'permission-granted', call });
  tell(tx, agent, {
    kind: 'permission-refused',
    call,
    reason: noticeText({ kind: 'call-refused', by: answer.answeredBy ?? USER }),
  });
  await useAnswer(acp, commit, awaited, answer);
}

/** A heavy command waits for a core like any other. One core serves all that the agent runs at once. */
async function takeCore(
  { run, worker }: AcpAgent,
  { prompt, process }: LiveAgent,
  { accesses: [access] }: KnownCall,
): Promise<boolean> {
  if (access?.kind !== 'command' || prompt.slot) return true;
  prompt.slot = await worker.commands.takeForCall(run, { command: access.command, use: 'foreground' });
  if (process.pid !== undefined) prompt.slot?.onStart(process.pid);
  return prompt.slot !== null;
}

/** What a call in the transcript does, for a hook's `if` rule. */
export function accessOfCall(name: string, input: unknown): Access {
  try {
    return findTool(name)?.parse(input).access ?? { kind: 'team' };
  } catch (error) {
    if (error instanceof MusterError) return { kind: 'team' };
    throw error;
  }
}
