// Turns what an agent reports into the transcript and the events that any other agent has.

import { noticeText } from '../../../prompts/index.ts';
import { clip, mapStrings } from '../../../schema/basics/text.ts';
import { NO_SPENDING, type Spending } from '../../../schema/basics/usage.ts';
import { type Block, type ToolCall, type ToolResult, textOf } from '../../../schema/models/transcript.ts';
import { endModelWait } from '../../../store/agents/outage.ts';
import { recordSpending, reportSpending } from '../../../store/budget/spending.ts';
import { markStarted, returnToCall } from '../../../store/conversation/calls.ts';
import { recordReply } from '../../../store/conversation/replies.ts';
import { recordContextSize } from '../../../store/conversation/steps.ts';
import { forgetCallVerdict } from '../../../store/hooks/triggers.ts';
import { knownCall } from '../../acp/calls.ts';
import type { LiveAgent } from '../../acp/live-agent.ts';
import type { ReportedCall } from '../../acp/reports.ts';
import { appendResults } from '../../conversation/results.ts';
import type { TurnCommit } from '../../conversation/storage.ts';
import { type AcpAgent, masked } from './acp-agent.ts';
import { modelNameOf, takeSpending } from './spending.ts';

const INPUT_CHARS = 200_000;

/** Hooks are asked of a call that has been recorded as started, which they would take for one that they have seen. */
export const hookKeyOf = ({ key }: ToolCall): string => `${key}.asked`;

interface AgentTurn {
  said: Block[];
  calls?: Block[];
  stopReason: string;
  spent: Spending;
}

/** Calls that it reports one after another, with no result in between, count as one turn. */
export function recordTurn(
  acp: AcpAgent,
  live: LiveAgent,
  { tx, agent, append }: TurnCommit,
  { said: unmasked, calls = [], stopReason, spent }: AgentTurn,
): void {
  const said = masked(acp, unmasked);
  const isNewTurn = agent.lastRole !== 'assistant' || said.length > 0 || calls.length === 0;
  if (said.length + calls.length > 0) append('assistant', [...said, ...calls]);
  const model = modelNameOf(acp, live);
  if (live.prompt.context) recordContextSize(tx, agent, live.prompt.context);
  recordSpending(tx, agent, model, spent);
  endModelWait(tx, agent);
  if (isNewTurn || spent.nanoUsd > 0) recordReply(tx, agent, { model, text: textOf(said), stopReason, spent });
  else reportSpending(tx, agent, model, spent);
}

/** Records that a call has started, unless that has been done. */
export function recordCall(acp: AcpAgent, live: LiveAgent, commit: TurnCommit, reported: ReportedCall): ToolCall {
  if (reported.recorded) return reported.recorded;
  const { prompt, worktree } = live;
  const known = masked(acp, knownCall(reported.fields, worktree.commandRoot));
  const [id, name] = masked(acp, [clip(reported.fields.toolCallId, 200), known.name]) as [string, string];
  const input = mapStrings(known.input, (text) => clip(text, INPUT_CHARS));
  const isFirst = [...prompt.reports.calls.values()].every(({ recorded }) => !recorded);
  if (isFirst) prompt.rounds += 1;
  const spent = isFirst ? takeSpending(acp, live) : NO_SPENDING;
  reported.recorded = { key: `acp.${commit.agent.entries}`, id, name, input };
  reported.startedAt = performance.now();
  recordTurn(acp, live, commit, {
    said: prompt.reports.takeBlocks(),
    calls: [{ type: 'tool_use', id, name, input }],
    stopReason: 'tool_use',
    spent,
  });
  markStarted(commit.tx, commit.agent, reported.recorded);
  return reported.recorded;
}

export function recordResult(
  acp: AcpAgent,
  live: LiveAgent,
  commit: TurnCommit,
  reported: ReportedCall,
  result: ToolResult,
): void {
  const call = recordCall(acp, live, commit, reported);
  returnToCall(commit.tx, commit.agent, call);
  forgetCallVerdict(commit.tx, commit.agent, hookKeyOf(call));
  appendResults(commit, [[call, masked(acp, result)]]);
  live.prompt.reports.finish(reported);
  if (live.prompt.reports.calls.size === 0) live.prompt.thinkingSince = performance.now();
}

/** Gives a result to each call that an earlier process left without one. Returns those calls. */
export function closeCutCalls({ conversation }: AcpAgent, commit: TurnCommit): ToolCall[] {
  const open = new Map<string, ToolCall>();
  for (const block of conversation.turns.flatMap(({ content }) => content)) {
    if (block.type === 'tool_use')
      open.set(block.id, { key: block.id, id: block.id, name: block.name, input: block.input });
    if (block.type === 'tool_result') open.delete(block.tool_use_id);
  }
  for (const call of open.values()) {
    returnToCall(commit.tx, commit.agent, call);
    appendResults(commit, [[call, { text: noticeText({ kind: 'call-unfinished' }), isError: true }]]);
  }
  return [...open.values()];
}
