import type { Failure } from '../../schema/agent.ts';
import { LIMITS } from '../../schema/limits.ts';
import { USUAL_MAX_TOKENS } from '../../schema/model-table.ts';
import { failAgent } from '../../store/agents/end.ts';
import { owesFileWork } from '../../store/agents/files.ts';
import { enqueue, tell } from '../../store/agents/transitions.ts';
import { holdStepForHooks } from '../../store/hooks/occasions.ts';
import { collectNews } from '../context/news.ts';
import type { AgentRun, Commit } from './agent-run.ts';
import { liveText } from './live-text.ts';
import { commitReply } from './reply.ts';

/** Delivers mail, asks the model, and commits its reply. */
export async function takeStep(run: AgentRun): Promise<void> {
  if (!(await run.commit((commit) => prepareRequest(run, commit)))) return;

  const { life, agent, conversation } = run;
  const { table } = life.model;
  const model = table.resolve(agent.model ?? run.team.settings.model);
  const maxOutput = table.maxOutputOf(model);
  const maxTokens = Math.min(agent.replyTrouble.maxTokens ?? USUAL_MAX_TOKENS, maxOutput);
  const preview = liveText(life.store.bus, run.team, agent.name);
  const signal = AbortSignal.any([run.signal, life.draining]);
  const reply = await life.model
    .reply({
      model,
      maxTokens,
      effort: agent.effort,
      preamble: conversation.preamble,
      turns: conversation.turns,
      cacheFor: '5m',
      sharedBlocks: 0,
      signal,
      onBegin: () => undefined,
      onText: preview.add,
    })
    .finally(preview.flush);
  await run.commit((commit) => commitReply(commit, reply, { model, maxTokens, maxOutput }));
}

/** False when no request is to be made after all. */
async function prepareRequest(run: AgentRun, { tx, agent, append }: Commit): Promise<boolean> {
  if (tx.team.paused) enqueue(tx, agent);
  if (tx.team.paused || owesFileWork(agent) || (await holdStepForHooks(tx, agent))) return false;

  // An agent that was resumed after failing gets the chance to do something else.
  const isRevived = agent.notices.some(({ kind }) => kind === 'revived');
  const repeats = isRevived ? 0 : run.conversation.repeats(LIMITS.repeatsBeforeFailure);
  const failure = limitReached(agent.turns, agent.maxTurns ?? tx.team.settings.maxTurns, repeats);
  if (failure) {
    await failAgent(tx, agent, failure);
    return false;
  }
  if (repeats === LIMITS.repeatsBeforeWarning) tell(tx, agent, { kind: 'call-repeated' });
  // A turn that the API paused must be sent back as it is, with nothing after it.
  const news = agent.replyTrouble.pauses ? [] : await collectNews(tx, agent, run.conversation.preamble);
  if (news.length > 0) await append('user', news);
  else if (agent.lastRole === 'assistant' && !agent.replyTrouble.pauses) tx.updateAgent(agent, { concluding: true });
  return !agent.concluding;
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
