import { clip, mapStrings } from '../../schema/basics/text.ts';
import type { ToolCall, ToolResult } from '../../schema/models/transcript.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

const EVENT_TEXT_CHARS = 2_000;
export const clipForEvent = (text: string): string => clip(text, EVENT_TEXT_CHARS);

/** Does nothing when the call has been started before, as a parked call has. */
export function markStarted(tx: TeamTx, agent: AgentRow, { key, id, name, input }: ToolCall): void {
  if (agent.startedCall === key) return;
  tx.updateAgent(agent, { startedCall: key, callStartedAt: tx.now });
  tx.emit('tool.started', { id, name, input: mapStrings(input, clipForEvent) }, agent.name);
}

/** Where calls overlap, the one that is about to finish need not be the last that started. */
export function returnToCall(tx: TeamTx, agent: AgentRow, { key }: ToolCall): void {
  tx.updateAgent(agent, { startedCall: key });
}

export function markFinished(tx: TeamTx, agent: AgentRow, call: ToolCall, result: ToolResult): void {
  markStarted(tx, agent, call);
  tx.updateAgent(agent, { callStartedAt: null });
  const { text, isError = false, denied = false } = result;
  const input = mapStrings(call.input, clipForEvent);
  tx.emit(
    'tool.finished',
    { id: call.id, name: call.name, input, output: clipForEvent(text), isError, denied },
    agent.name,
  );
}
