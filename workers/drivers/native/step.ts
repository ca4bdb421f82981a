import { createHash } from 'node:crypto';
import type { Failure } from '../../../schema/agents/agent.ts';
import { LIMITS } from '../../../schema/basics/limits.ts';
import { mostTokens, sizeOf } from '../../../schema/models/prompt-size.ts';
import type { Block } from '../../../schema/models/transcript.ts';
import { failAgent } from '../../../store/agents/end.ts';
import { owesFileWork } from '../../../store/agents/files.ts';
import { enqueue, tell } from '../../../store/agents/transitions.ts';
import { canBeCompacted } from '../../../store/context/restart.ts';
import { holdStepForHooks } from '../../../store/hooks/occasions.ts';
import { isHalted } from '../../../store/teams/halt.ts';
import { collectNews } from '../../conversation/news.ts';
import { modelOf, stepSettings } from '../../conversation/request.ts';
import { announceMcpServers } from '../../mcp/listing.ts';
import type { AgentRun, Commit } from '../../run/agent-run.ts';
import { prepareForReading } from '../../worktrees/agent-worktree.ts';
import { isNearlyFull } from './compaction.ts';
import { liveText } from './live-text.ts';
import { admit, send } from './model-call.ts';
import { type Asked, commitReply } from './reply.ts';

/** Delivers mail, asks the model, and commits its reply. */
export async function takeStep(run: AgentRun): Promise<void> {
  await announceMcpServers(run);
  const asked = await run.commit(async (commit) => {
    const news = await deliverNews(run, commit);
    return news && planRequest(run, commit, run.conversation.bytes + sizeOf(news));
  });
  if (!asked) return;

  const { preamble, turns } = run.conversation;
  const preview = liveText(run.life.store.bus, run.team, run.agent.name);
  const onBegin = turns.length === 1 ? await run.life.traffic.joinPrefix(prefixKey(run, asked)) : () => undefined;
  const request = { ...asked.settings, preamble, turns, onBegin, onText: preview.add };
  const onEnd = (): void => {
    onBegin();
    preview.flush();
  };
  if (turns.length === 1) prepareForReading(run);
  await send(run, { ...request, onEnd }, (commit, reply) => commitReply(commit, reply, asked));
}

/** Null when the agent has to compact or wait first. */
async function planRequest(run: AgentRun, commit: Commit, bytes: number): Promise<Asked | null> {
  const { tx, agent } = commit;
  if (!agent.compaction && canBeCompacted(agent) && isNearlyFull(run, agent, bytes))
    tx.updateAgent(agent, { compaction: { cause: 'full' } });
  if (agent.compaction) return null;
  const settings = stepSettings(run, agent);
  const mostPromptTokens = mostTokens(bytes, agent.lastStep, run.conversation.preamble);
  const allowance = await admit(run, commit, settings, {
    mostPromptTokens,
    leastTokens: agent.replyTrouble.leastTokens,
  });
  if (!allowance) return null;
  const { table } = run.life.model;
  return {
    settings: { ...settings, ...allowance },
    bytes,
    window: table.windowOf(settings.model),
    wantedTokens: settings.maxTokens,
    maxOutput: table.maxOutputOf(settings.model),
  };
}

function prefixKey({ agent, conversation }: AgentRun, { settings }: Asked): string {
  const shared = conversation.turns[0]?.content.slice(0, settings.sharedBlocks);
  return createHash('sha1')
    .update(JSON.stringify([settings.model, agent.preamble, shared]))
    .digest('base64');
}

/** What it has added to the conversation, or null when no request is to be made after all. */
async function deliverNews(run: AgentRun, { tx, agent, append }: Commit): Promise<Block[] | null> {
  if (isHalted(tx.team)) enqueue(tx, agent);
  if (isHalted(tx.team) || owesFileWork(agent) || (await holdStepForHooks(tx, agent))) return null;

  // An agent that was resumed after failing gets the chance to do something else.
  const isRevived = agent.notices.some(({ kind }) => kind === 'revived');
  const repeats = isRevived ? 0 : run.conversation.repeats(LIMITS.repeatsBeforeFailure, agent.strikes.streak);
  const failure = limitReached(agent.turns, agent.maxTurns ?? tx.team.settings.maxTurns, repeats);
  if (failure) {
    await failAgent(tx, agent, failure);
    return null;
  }
  if (repeats === LIMITS.repeatsBeforeWarning) tell(tx, agent, { kind: 'call-repeated' });
  const window = run.life.model.table.windowOf(modelOf(run));
  // A turn that the API paused must be sent back as it is, with nothing after it.
  const news = agent.replyTrouble.pauses ? [] : await collectNews(tx, agent, run.conversation, window, run.life);
  if (news.length > 0) append('user', news);
  else if (agent.lastRole === 'assistant' && !agent.replyTrouble.pauses) tx.updateAgent(agent, { concluding: true });
  return agent.concluding ? null : news;
}

function limitReached(turns: number, maxTurns: number | null, repeats: number): Failure | null {
  if (maxTurns !== null && turns >= maxTurns)
    return { code: 'max_turns', message: `It reached its limit of ${maxTurns} turns (maxTurns).` };
  if (repeats < LIMITS.repeatsBeforeFailure) return null;
  return {
    code: 'repeated_call',
    message: `It repeated the same call with the same result ${repeats} times in a row, despite a warning.`,
  };
}
