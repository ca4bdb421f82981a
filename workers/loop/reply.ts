import { noticeText } from '../../prompts/index.ts';
import { LIMITS } from '../../schema/limits.ts';
import { cleanText, mapStrings } from '../../schema/text.ts';
import { type Block, textOf } from '../../schema/transcript.ts';
import { failAgent } from '../../store/agents/end.ts';
import { countTurn, recordSpending } from '../../store/agents/steps.ts';
import { inMs, park, tell } from '../../store/agents/transitions.ts';
import type { ModelError, Reply } from '../models/model.ts';
import type { Commit } from './agent-run.ts';

interface Asked {
  model: string;
  maxTokens: number;
  /** The most that the model could be asked for. */
  maxOutput: number;
}

const BACKOFF = { firstMs: 500, longestMs: 60_000, longestAskedMs: 3_600_000 };
/** How often in a row a reply may be cut or paused, and continued. */
const CONTINUATIONS = 10;
/** How many replies in a row may be unusable. Unlike refused requests, each of them is paid for. */
const UNUSABLE_REPLIES = 4;

/** Decides what a reply means for the agent. Calls are kept, and so run, only when the model stopped to have them run. */
export async function commitReply(commit: Commit, reply: Reply | ModelError, asked: Asked): Promise<void> {
  recordSpending(commit.tx, commit.agent, asked.model, reply.spent);
  if (!reply.ok)
    return reply.retryable ? retryLater(commit, reply.message, reply.retryAfterMs) : fail(commit, reply.message);

  const content = storable(reply.content);
  const hasCalls = content.some((block) => block.type === 'tool_use');
  const kept = { ...reply, content };
  switch (reply.stopReason) {
    case 'tool_use':
      if (reply.hasBrokenCall) return discard(commit, 'The model sent a tool call that is not valid JSON.');
      return hasCalls ? keep(commit, kept, asked) : endOfTurn(commit, kept, asked);
    case 'end_turn':
    case 'stop_sequence':
      return hasCalls
        ? discard(commit, 'The model ended its turn in the middle of a tool call.')
        : endOfTurn(commit, kept, asked);
    case 'max_tokens':
      return hasCalls || textOf(content) === '' ? cutCall(commit, kept, asked) : cutText(commit, kept, asked);
    case 'pause_turn':
      return hasCalls || !canBeContinued(content)
        ? discard(commit, 'The model paused its turn.')
        : paused(commit, kept, asked);
    case 'schema_enforcement_failed':
      return discard(commit, 'The model could not keep to a schema.');
    case 'refusal':
      return fail(commit, `The model refused to go on${reply.stopDetail ? ` (${reply.stopDetail})` : ''}.`);
    case 'model_context_window_exceeded':
      return fail(commit, "The conversation no longer fits in the model's context window.");
    default:
      return fail(commit, `The model stopped for a reason that Muster does not know: ${reply.stopReason}.`);
  }
}

/** The API can send blank text blocks and half characters that it then refuses to be sent back. */
function storable(content: Block[]): Block[] {
  return mapStrings(content, (text) => text.toWellFormed())
    .map((block) => (block.type === 'text' ? { ...block, text: cleanText(block.text) } : block))
    .filter((block) => block.type !== 'text' || block.text.trim() !== '');
}

/** The API refuses a request that ends in thinking. */
const canBeContinued = (content: Block[]): boolean =>
  !['thinking', 'redacted_thinking', undefined].includes(content.at(-1)?.type);

async function keep(
  { tx, agent, append }: Commit,
  { content, stopReason, spent }: Reply,
  { model }: Asked,
): Promise<void> {
  await append('assistant', content);
  // The model is fixed only once it has answered, so a mistyped one can be corrected and the team resumed.
  tx.updateAgent(agent, { model, replyTrouble: {} });
  countTurn(tx, agent, { model, text: textOf(content), stopReason, spent });
}

async function endOfTurn(commit: Commit, reply: Reply, asked: Asked): Promise<void> {
  const { tx, agent } = commit;
  const { cutText = '', nudged } = agent.replyTrouble;
  const text = textOf(reply.content);
  if (text !== '') {
    await keep(commit, reply, asked);
  } else if (!nudged) {
    tx.updateAgent(agent, { replyTrouble: { cutText, nudged: true } });
    return tell(tx, agent, { kind: 'reply-empty' });
  }
  tx.updateAgent(agent, { concluding: true, replyTrouble: {}, result: cutText + text || agent.result });
}

async function cutText(commit: Commit, reply: Reply, asked: Asked): Promise<void> {
  const { tx, agent } = commit;
  const { cutText = '', cuts = 0 } = agent.replyTrouble;
  if (cuts >= CONTINUATIONS) return fail(commit, `Its answer hit the output limit ${cuts + 1} times in a row.`);
  await keep(commit, reply, asked);
  tx.updateAgent(agent, { replyTrouble: { cutText: cutText + textOf(reply.content), cuts: cuts + 1 } });
  tell(tx, agent, { kind: 'reply-cut' });
}

/** First asks again with all the room that the model has. If that is not enough, the model has to be told. */
async function cutCall(commit: Commit, reply: Reply, asked: Asked): Promise<void> {
  const { tx, agent, append } = commit;
  const maxTokens = asked.maxOutput;
  if (asked.maxTokens < maxTokens) return tx.updateAgent(agent, { replyTrouble: { ...agent.replyTrouble, maxTokens } });
  const { cuts = 0 } = agent.replyTrouble;
  const calls = reply.content.filter((block) => block.type === 'tool_use');
  if (calls.length === 0 || cuts >= 2)
    return fail(commit, `Its replies keep hitting the output limit of ${maxTokens} tokens.`);
  await keep(commit, reply, asked);
  const content = noticeText({ kind: 'call-cut' });
  await append(
    'user',
    calls.map(({ id }) => ({ type: 'tool_result', tool_use_id: id, content, is_error: true })),
  );
  tx.updateAgent(agent, { replyTrouble: { maxTokens, cuts: cuts + 1 } });
}

async function paused(commit: Commit, reply: Reply, asked: Asked): Promise<void> {
  const { pauses = 0 } = commit.agent.replyTrouble;
  if (pauses >= CONTINUATIONS) return fail(commit, `The model paused its turn ${pauses + 1} times in a row.`);
  await keep(commit, reply, asked);
  commit.tx.updateAgent(commit.agent, { replyTrouble: { pauses: pauses + 1 } });
}

async function discard(commit: Commit, message: string): Promise<void> {
  const { tx, agent } = commit;
  const cuts = (agent.replyTrouble.cuts ?? 0) + 1;
  if (cuts >= UNUSABLE_REPLIES) return fail(commit, `${message} (Gave up after ${cuts} unusable replies in a row.)`);
  tx.updateAgent(agent, { replyTrouble: { ...agent.replyTrouble, cuts } });
  await retryLater(commit, message);
}

/** The agent parks, so the wait holds no slot and outlives this process. */
async function retryLater(commit: Commit, message: string, retryAfterMs = 0): Promise<void> {
  const { tx, agent } = commit;
  const attempts = (agent.replyTrouble.attempts ?? 0) + 1;
  if (attempts >= LIMITS.modelAttempts) return fail(commit, `${message} (Gave up after ${attempts} attempts.)`);
  const backoffMs = Math.min(BACKOFF.firstMs * 2 ** (attempts - 1), BACKOFF.longestMs) * (0.75 + Math.random() / 4);
  tx.updateAgent(agent, { replyTrouble: { ...agent.replyTrouble, attempts } });
  park(tx, agent, {
    on: 'retry',
    for: message,
    until: inMs(tx, Math.max(backoffMs, Math.min(retryAfterMs, BACKOFF.longestAskedMs))),
  });
}

function fail({ tx, agent }: Commit, message: string): Promise<void> {
  return failAgent(tx, agent, { code: 'model', message });
}
