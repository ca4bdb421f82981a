import { hash } from 'node:crypto';
import type { Failure } from '../../../schema/agents/agent.ts';
import { LIMITS } from '../../../schema/basics/limits.ts';
import { BYTES_PER_TOKEN, mostTokens, sizeOf } from '../../../schema/models/prompt-size.ts';
import type { Block } from '../../../schema/models/transcript.ts';
import { failAgent } from '../../../store/agents/end.ts';
import { enqueue } from '../../../store/agents/transitions.ts';
import { recordNothingToAnswer, tell } from '../../../store/conversation/news.ts';
import { tryStandIn } from '../../../store/conversation/replies.ts';
import { canBeCompacted, requireCompaction } from '../../../store/conversation/restart.ts';
import { owesFileWork } from '../../../store/files/checkpoints.ts';
import { turnLimitReached } from '../../../store/guards/turns.ts';
import { holdStepForHooks } from '../../../store/hooks/triggers.ts';
import { isHalted } from '../../../store/teams/halt.ts';
import { collectNews } from '../../conversation/news.ts';
import { modelOf, stepSettings } from '../../conversation/request.ts';
import { commitTurns, type TurnCommit } from '../../conversation/storage.ts';
import { listMcpServers } from '../../mcp/listing.ts';
import type { Commit } from '../../run/agent-run.ts';
import { liveText } from '../../run/live-text.ts';
import { isNearlyFull } from './compaction.ts';
import { lackOfKey } from './lack-of-key.ts';
import { admit, send } from './model-call.ts';
import type { NativeAgent } from './native-agent.ts';
import { type Asked, commitReply } from './reply.ts';
import { isPlainlyUnusable, nextStandIn } from './stand-in-model.ts';

/** Delivers mail, asks the model, and commits its reply. */
export async function takeStep(native: NativeAgent): Promise<void> {
  const { run, conversation } = native;
  await listMcpServers(native.mcp, conversation.preamble);
  const asked = await commitTurns(native, async (commit) => {
    const news = await deliverNews(native, commit);
    return news && planRequest(native, commit, conversation.bytes + sizeOf(news));
  });
  if (!asked) return;

  const { preamble, turns } = conversation;
  const onBegin = turns.length === 1 ? await native.traffic.joinPrefix(prefixKey(native, asked)) : () => undefined;
  if (turns.length === 1) native.files.prepareForReading();
  const preview = liveText(native.bus, run);
  const request = { ...asked.settings, preamble, turns, onBegin, onText: preview.add };
  const onEnd = (): void => {
    onBegin();
    preview.close();
  };
  await send(native, { ...request, onEnd }, (commit, reply) => commitReply(commit, reply, asked));
}

/** Null when the agent has to compact or wait first. */
async function planRequest(native: NativeAgent, commit: Commit, bytes: number): Promise<Asked | null> {
  const { tx, agent } = commit;
  const { table, endpointId } = native.provider;
  const standIn = isPlainlyUnusable(native.provider, commit) && nextStandIn(native.provider, commit);
  if (standIn) tryStandIn(tx, agent, standIn);
  if (!agent.compaction && canBeCompacted(agent) && isNearlyFull(native, agent, bytes))
    requireCompaction(tx, agent, 'full');
  if (agent.compaction) return null;
  const settings = stepSettings(table, agent, tx.team);
  const mostPromptTokens = mostTokens(bytes, agent.lastStep, native.conversation.preamble);
  const allowance = await admit(native, commit, settings, {
    mostPromptTokens,
    leastTokens: agent.replyTrouble.leastTokens,
  });
  if (!allowance) return null;
  return {
    settings: { ...settings, ...allowance },
    bytes,
    window: table.windowOf(settings.model),
    endpoint: endpointId,
    wantedTokens: settings.maxTokens,
    maxOutput: table.maxOutputOf(settings.model),
  };
}

function prefixKey({ run, conversation }: NativeAgent, { settings }: Asked): string {
  const shared = conversation.turns[0]?.content.slice(0, settings.sharedBlocks);
  return hash('sha1', JSON.stringify([settings.model, run.agent.preamble, shared]), 'base64');
}

/** What it has added to the conversation, or null when no request is to be made after all. */
async function deliverNews(
  { conversation, provider, machine }: NativeAgent,
  { tx, agent, append }: TurnCommit,
): Promise<Block[] | null> {
  if (isHalted(tx.team)) enqueue(tx, agent);
  if (isHalted(tx.team) || owesFileWork(agent) || (await holdStepForHooks(tx, agent))) return null;

  // An agent that was resumed after failing gets the chance to do something else.
  const isRevived = agent.notices.some(({ kind }) => kind === 'revived');
  const repeats = isRevived ? 0 : conversation.repeats(LIMITS.repeatsBeforeFailure, agent.strikes.streak);
  const failure =
    turnLimitReached(agent, tx.team) ?? repeatLimitReached(repeats) ?? (await lackOfKey(provider, tx, agent));
  if (failure) {
    await failAgent(tx, agent, failure);
    return null;
  }
  if (repeats === LIMITS.repeatsBeforeWarning) tell(tx, agent, { kind: 'call-repeated' });
  const window = provider.table.windowOf(modelOf(provider.table, agent, tx.team));
  const tools = conversation.preamble.tools.map(({ name }) => name);
  const reader = { tools, roomBytes: window * BYTES_PER_TOKEN.usual - conversation.bytes, machine };
  // A turn that the API paused must be sent back as it is, with nothing after it.
  const news = agent.replyTrouble.pauses ? [] : await collectNews(tx, agent, reader);
  if (news.length > 0) append('user', news);
  else if (agent.lastRole === 'assistant' && !agent.replyTrouble.pauses) recordNothingToAnswer(tx, agent);
  return agent.concluding ? null : news;
}

function repeatLimitReached(repeats: number): Failure | null {
  if (repeats < LIMITS.repeatsBeforeFailure) return null;
  return {
    code: 'repeated_call',
    message: `It repeated the same call with the same result ${repeats} times in a row, despite a warning.`,
  };
}
