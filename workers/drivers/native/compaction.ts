import { defuse, noticeBlocks } from '../../../prompts/index.ts';
import { render } from '../../../prompts/template.ts';
import { LIMITS } from '../../../schema/basics/limits.ts';
import { cleanText } from '../../../schema/basics/text.ts';
import type { Compaction } from '../../../schema/models/context.ts';
import { BYTES_PER_TOKEN, likelyTokens, mostTokens, sizeOf } from '../../../schema/models/prompt-size.ts';
import { type Block, textOf } from '../../../schema/models/transcript.ts';
import type { AgentRow } from '../../../schema/tables/index.ts';
import { failAgent } from '../../../store/agents/end.ts';
import { readBriefs } from '../../../store/conversation/briefs.ts';
import { finishCompaction, passCompactionOn } from '../../../store/conversation/restart.ts';
import { addToTurns } from '../../../store/conversation/transcript.ts';
import { warn } from '../../../store/teams/warnings.ts';
import { carryOverOf, SHARES } from '../../conversation/carry-over.ts';
import { modelOf, stepSettings } from '../../conversation/request.ts';
import { retell, withoutOpening } from '../../conversation/retell.ts';
import type { TurnCommit } from '../../conversation/storage.ts';
import type { ModelError, Reply } from '../../models/model.ts';
import { type ModelCall, smallModelCall } from '../../models/small-model.ts';
import { shownAfterCompaction } from '../../skills/skills.ts';
import { askModel } from './model-call.ts';
import type { NativeAgent } from './native-agent.ts';

/** Shares of the room that the system prompt, the tools and the project's files leave in the window. */
const FULL = { enoughToCompact: 0.7, tooFullToAsk: 0.88, retelling: 0.6 };
const MOST_SUMMARY_TOKENS = 16_000;

/** What no compaction can free, at the rate at which the endpoint has counted this conversation. */
function fixedTokens({ conversation, run }: NativeAgent): number {
  const { sharedBlocks, lastStep } = run.agent;
  const bytes = conversation.preambleBytes + sizeOf(conversation.turns[0]?.content.slice(0, sharedBlocks) ?? []);
  if (!lastStep) return likelyTokens(bytes, null);
  return Math.ceil((bytes * likelyTokens(lastStep.bytes, lastStep)) / lastStep.bytes);
}

const windowOf = ({ run, provider: { table } }: NativeAgent): number =>
  table.windowOf(modelOf(table, run.agent, run.team));

/** Whether a request of this size should not be sent before the conversation has been compacted. */
export function isNearlyFull(native: NativeAgent, agent: AgentRow, bytes: number): boolean {
  const room = windowOf(native) - fixedTokens(native);
  return likelyTokens(bytes, agent.lastStep) - fixedTokens(native) > room * FULL.enoughToCompact;
}

interface Job extends Compaction {
  tokens: number;
  room: number;
  summaryTokens: number;
  instruction: Block[];
}

/**
 * Replaces the conversation with a summary, in one commit. The agent writes it, on its warm cache. Where it cannot,
 * the small model writes it from abridged text, and failing that an excerpt serves. So compaction always frees room.
 */
export async function compact(native: NativeAgent): Promise<void> {
  const { compaction } = native.run.agent;
  if (!compaction) return;
  const job = sizeUp(native, compaction);
  const call = job.isRetold ? retoldCall(native, job) : ownCall(native, job);
  // A summary that a tight budget cut short would be a loss that no later raise could mend.
  await askModel(native, { ...call, leastTokens: job.summaryTokens }, (commit, reply) =>
    takeSummary(native, commit, job, reply),
  );
}

function sizeUp(native: NativeAgent, compaction: Compaction): Job {
  const { conversation } = native;
  const tokens = likelyTokens(conversation.bytes, native.run.agent.lastStep);
  // After an overflow the endpoint's window is evidently smaller than this conversation, whatever the table says.
  const window = Math.min(windowOf(native), compaction.cause === 'overflow' ? tokens : Number.POSITIVE_INFINITY);
  const room = Math.max(window - fixedTokens(native), 1_000);
  const summaryTokens = Math.min(MOST_SUMMARY_TOKENS, Math.ceil(room * SHARES.summary));
  const isRetold =
    compaction.isRetold || compaction.cause === 'overflow' || tokens - fixedTokens(native) > room * FULL.tooFullToAsk;
  const words = Math.ceil(summaryTokens / 4);
  const instruction = noticeBlocks({ kind: 'summarize', words }).map((text): Block => ({ type: 'text', text }));
  return { ...compaction, isRetold, tokens, room, summaryTokens, instruction };
}

function ownCall(native: NativeAgent, { instruction, summaryTokens }: Job): ModelCall {
  const { run, provider } = native;
  const { preamble, turns: original, bytes } = native.conversation;
  const turns = original.map(({ role, content }) => ({ role, content: [...content] }));
  addToTurns(turns, 'user', instruction);
  return {
    prompt: { ...stepSettings(provider.table, run.agent, run.team), maxTokens: summaryTokens, preamble, turns },
    mostPromptTokens: mostTokens(bytes + sizeOf(instruction), run.agent.lastStep, preamble),
  };
}

function retoldCall(native: NativeAgent, { instruction, summaryTokens, room }: Job): ModelCall {
  const { table } = native.provider;
  const bytes = Math.min(room, table.windowOf(table.small)) * FULL.retelling * BYTES_PER_TOKEN.usual;
  const text = defuse(cleanText(retell(withoutOpening(native.conversation.turns, native.run.agent), bytes)));
  return smallModelCall(table, render('roles/summarizer'), [{ type: 'text', text }, ...instruction], summaryTokens);
}

async function takeSummary(
  native: NativeAgent,
  commit: TurnCommit,
  job: Job,
  reply: Reply | ModelError,
): Promise<void> {
  const { tx, agent, append } = commit;
  const { isRetold, tokens, room, instruction } = job;
  const written = reply.ok && ['end_turn', 'max_tokens'].includes(reply.stopReason) ? textOf(reply.content).trim() : '';
  if (!isRetold && written === '') {
    // What keeps the agent's own model from answering would end its next step too, and must not cost it its memory.
    if (!reply.ok && reply.cause !== 'overflow') return failAgent(tx, agent, { code: 'model', message: reply.message });
    return passCompactionOn(tx, agent, job);
  }
  if (written === '')
    warn(
      tx,
      'compaction',
      `An excerpt stands in for a summary. ${reply.ok ? 'The small model wrote none.' : reply.message}`,
    );

  const { turns } = native.conversation;
  const roomBytes = room * BYTES_PER_TOKEN.usual;
  const summary = cleanText(
    written || retell(withoutOpening(native.conversation.turns, native.run.agent), roomBytes * SHARES.summary),
  );
  const carryOver = carryOverOf({ turns, summary, roomBytes, briefs: await readBriefs(tx, agent) });
  append('user', instruction);
  append('assistant', [{ type: 'text', text: summary }]);
  const by = written === '' ? 'excerpt' : isRetold ? 'small-model' : 'agent';
  const streak = native.conversation.streak(LIMITS.repeatsBeforeFailure, agent.strikes.streak);
  await finishCompaction(
    tx,
    agent,
    job,
    { by, tokensBefore: tokens },
    { carryOver, shown: shownAfterCompaction(agent), streak },
  );
}
