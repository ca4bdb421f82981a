import { USER } from '../../schema/agents/agent.ts';
import type { Notice } from '../../schema/agents/notice.ts';
import { clip, mapStrings } from '../../schema/basics/text.ts';
import { type Spending, usageAndCost } from '../../schema/basics/usage.ts';
import type { ToolCall, ToolResult } from '../../schema/models/transcript.ts';
import type { AgentRow, MessageRow } from '../../schema/tables/index.ts';
import { mergeIdleNotices } from '../mail/idle-notices.ts';
import { takeMail } from '../mail/inbox.ts';
import { startShutdownClock } from '../mail/shutdown.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { setStrikes } from './transitions.ts';
import { hasTalkedEnough, noteMailRead } from './wake-up-guard.ts';

const EVENT_TEXT_CHARS = 2_000;
const clipForEvent = (text: string): string => clip(text, EVENT_TEXT_CHARS);

export interface News {
  notices: Notice[];
  mail: MessageRow[];
}

/** The caller appends them to the transcript in this same transaction, which is what makes delivery exactly once. */
export async function takeNews(tx: TeamTx, agent: AgentRow): Promise<News> {
  const { notices } = agent;
  if (notices.length > 0) tx.updateAgent(agent, { notices: [] });
  const mail = hasTalkedEnough(tx, agent) ? [] : await takeMail(tx, agent);
  if (mail.length > 0) noteMailRead(tx, agent);
  if (agent.shutdownAt && mail.some(({ type }) => type === 'shutdown_request')) startShutdownClock(tx, agent);
  // Its last answer must not pass for the answer to new instructions.
  const isInstructed =
    notices.some(({ kind }) => kind === 'prompt' || kind === 'assignment') ||
    mail.some(({ sender }) => sender === USER);
  if (isInstructed && agent.result !== null) tx.updateAgent(agent, { result: null });
  return { notices, mail: mergeIdleNotices(mail) };
}

export interface TurnSummary {
  model: string;
  text: string;
  stopReason: string;
  spent: Spending;
}

export function countTurn(tx: TeamTx, agent: AgentRow, { model, text, stopReason, spent }: TurnSummary): void {
  tx.updateAgent(agent, { turns: agent.turns + 1 });
  tx.updateTeam({ turns: tx.team.turns + 1 });
  const data = { index: agent.turnIndex, text: clipForEvent(text), stopReason, model, ...usageAndCost(spent) };
  const context = { contextTokens: agent.lastStep?.tokens ?? 0, contextWindow: agent.lastStep?.window ?? 0 };
  tx.emit('agent.turn', { ...data, ...context }, agent.name);
}

/** Does nothing when the call has been started before, as a parked call has. */
export function markStarted(tx: TeamTx, agent: AgentRow, { key, id, name, input }: ToolCall): void {
  if (agent.startedCall === key) return;
  tx.updateAgent(agent, { startedCall: key, callStartedAt: tx.now });
  tx.emit('tool.started', { id, name, input: mapStrings(input, clipForEvent) }, agent.name);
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

/** The agent has got through a call with its worker alive. */
export function clearCrashRecord(tx: TeamTx, agent: AgentRow): void {
  if (agent.strikes.workerDeaths || agent.strikes.faults) setStrikes(tx, agent, { workerDeaths: 0, faults: 0 });
}
