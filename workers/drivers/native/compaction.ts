import { defuse, noticeBlocks } from '../../../prompts/index.ts';
import { render } from '../../../prompts/template.ts';
import { LIMITS } from '../../../schema/basics/limits.ts';
import { cleanText } from '../../../schema/basics/text.ts';
import type { Compaction } from '../../../schema/models/context.ts';
import { BYTES_PER_TOKEN, likelyTokens, mostTokens, sizeOf } from '../../../schema/models/prompt-size.ts';
import { type Block, type Turn, textOf } from '../../../schema/models/transcript.ts';
import type { AgentRow } from '../../../schema/tables/index.ts';
import { failAgent } from '../../../store/agents/end.ts';
import { addToTurns } from '../../../store/agents/transcript.ts';
import { readBriefs } from '../../../store/context/briefs.ts';
import { finishCompaction } from '../../../store/context/restart.ts';
import { warn } from '../../../store/teams/warnings.ts';
import { handoverOf, SHARES } from '../../conversation/carry-over.ts';
import { modelOf, stepSettings } from '../../conversation/request.ts';
import { retell } from '../../conversation/retell.ts';
import type { ModelError, Reply } from '../../models/model.ts';
import type { AgentRun, Commit } from '../../run/agent-run.ts';
import { shownAfterCompaction } from '../../skills/skills.ts';
import { asideOf, consult, type ModelCall } from './model-call.ts';

/** Shares of the room that the system prompt, the tools and the project's files leave in the window. */
const FULL = { enoughToCompact: 0.7, tooFullToAsk: 0.88, retelling: 0.6 };
const MOST_SUMMARY_TOKENS = 16_000;

/** What no compaction can free, at the rate at which the endpoint has counted this conversation. */
function fixedTokens({ conversation, agent: { sharedBlocks, lastStep } }: AgentRun): number {
  const bytes = conversation.preambleBytes + sizeOf(conversation.turns[0]?.content.slice(0, sharedBlocks) ?? []);
  if (!lastStep) return likelyTokens(bytes, null);
  return Math.ceil((bytes * likelyTokens(lastStep.bytes, lastStep)) / lastStep.bytes);
}

/** Whether a request of this size should not be sent before the conversation has been compacted. */
export function isNearlyFull(run: AgentRun, agent: AgentRow, bytes: number): boolean {
  const room = run.life.model.table.windowOf(modelOf(run)) - fixedTokens(run);
  return likelyTokens(bytes, agent.lastStep) - fixedTokens(run) > room * FULL.enoughToCompact;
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
export async function compact(run: AgentRun, compaction: Compaction): Promise<void> {
  const job = sizeUp(run, compaction);
  const call = job.isRetold ? retoldCall(run, job) : ownCall(run, job);
  // A summary that a tight budget cut short would be a loss that no later raise could mend.
  await consult(run, { ...call, leastTokens: job.summaryTokens }, (commit, reply) =>
    takeSummary(run, commit, job, reply),
  );
}

function sizeUp(run: AgentRun, compaction: Compaction): Job {
  const { agent, conversation } = run;
  const tokens = likelyTokens(conversation.bytes, agent.lastStep);
  // After an overflow the endpoint's window is evidently smaller than this conversation, whatever the table says.
  const window = Math.min(
    run.life.model.table.windowOf(modelOf(run)),
    compaction.cause === 'overflow' ? tokens : Number.POSITIVE_INFINITY,
  );
  const room = Math.max(window - fixedTokens(run), 1_000);
  const summaryTokens = Math.min(MOST_SUMMARY_TOKENS, Math.ceil(room * SHARES.summary));
  const isRetold =
    compaction.isRetold || compaction.cause === 'overflow' || tokens - fixedTokens(run) > room * FULL.tooFullToAsk;
  const words = Math.ceil(summaryTokens / 4);
  const instruction = noticeBlocks({ kind: 'summarize', words }).map((text): Block => ({ type: 'text', text }));
  return { ...compaction, isRetold, tokens, room, summaryTokens, instruction };
}

function ownCall(run: AgentRun, { instruction, summaryTokens }: Job): ModelCall {
  const { preamble, turns: original, bytes } = run.conversation;
  const turns = original.map(({ role, content }) => ({ role, content: [...content] }));
  addToTurns(turns, 'user', instruction);
  return {
    prompt: { ...stepSettings(run, run.agent), maxTokens: summaryTokens, preamble, turns },
    mostPromptTokens: mostTokens(bytes + sizeOf(instruction), run.agent.lastStep, preamble),
  };
}

function retoldCall(run: AgentRun, { instruction, summaryTokens, room }: Job): ModelCall {
  const { table } = run.life.model;
  const bytes = Math.min(room, table.windowOf(table.small)) * FULL.retelling * BYTES_PER_TOKEN.usual;
  const text = defuse(cleanText(retell(withoutOpening(run), bytes)));
  return asideOf(table, render('roles/summarizer'), [{ type: 'text', text }, ...instruction], summaryTokens);
}

/** The shared blocks and the situation that follows them will be told afresh. */
function withoutOpening({ conversation, agent }: AgentRun): Turn[] {
  return conversation.turns.map(({ role, content }, place) => ({
    role,
    content: place === 0 ? content.slice(agent.sharedBlocks + 1) : content,
  }));
}

async function takeSummary(run: AgentRun, commit: Commit, job: Job, reply: Reply | ModelError): Promise<void> {
  const { tx, agent, append } = commit;
  const { cause, restsAfter, isRetold, tokens, room, instruction } = job;
  const written = reply.ok && ['end_turn', 'max_tokens'].includes(reply.stopReason) ? textOf(reply.content).trim() : '';
  if (!isRetold && written === '') {
    // What keeps the agent's own model from answering would end its next step too, and must not cost it its memory.
    if (!reply.ok && reply.cause !== 'overflow') return failAgent(tx, agent, { code: 'model', message: reply.message });
    return tx.updateAgent(agent, { compaction: { cause, restsAfter, isRetold: true } });
  }
  if (written === '')
    warn(
      tx,
      'compaction',
      `An excerpt stands in for a summary. ${reply.ok ? 'The small model wrote none.' : reply.message}`,
    );

  const { turns } = run.conversation;
  const roomBytes = room * BYTES_PER_TOKEN.usual;
  const summary = cleanText(written || retell(withoutOpening(run), roomBytes * SHARES.summary));
  const handover = handoverOf({ turns, summary, roomBytes, briefs: await readBriefs(tx, agent) });
  append('user', instruction);
  append('assistant', [{ type: 'text', text: summary }]);
  const by = written === '' ? 'excerpt' : isRetold ? 'small-model' : 'agent';
  const streak = run.conversation.streak(LIMITS.repeatsBeforeFailure, agent.strikes.streak);
  await finishCompaction(
    tx,
    agent,
    job,
    { by, tokensBefore: tokens },
    { handover, shown: shownAfterCompaction(agent), streak },
  );
}
