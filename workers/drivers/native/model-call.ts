// Every model call that an agent causes is admitted, made and paid for here.

import { NANO_USD_PER_WEB_SEARCH, unpricedModel } from '../../../schema/models/model-table.ts';
import { failAgent } from '../../../store/agents/end.ts';
import { endModelWait } from '../../../store/agents/outage.ts';
import { exceedsUnspent, fundCall, type Quote } from '../../../store/budget/funding.ts';
import { recordSpending, reportSpending } from '../../../store/budget/spending.ts';
import { tryStandIn } from '../../../store/conversation/replies.ts';
import { warn } from '../../../store/teams/warnings.ts';
import { withAnySignal } from '../../../workspace/async/any-signal.ts';
import { modelOf } from '../../conversation/request.ts';
import { commitTurns, type TurnCommit } from '../../conversation/storage.ts';
import type { ModelError, ModelRequest, Prompt, Reply } from '../../models/model.ts';
import { noteOnImages } from '../../models/refused-images.ts';
import type { ModelCall } from '../../models/small-model.ts';
import type { Commit } from '../../run/agent-run.ts';
import type { NativeAgent } from './native-agent.ts';
import { isWorthWaiting, pauseForAllMs, retryLater, waitOutRateLimit } from './retry.ts';
import { nextStandIn } from './stand-in-model.ts';

/** The settings that a tight budget can lower. */
type Allowance = Pick<Prompt, 'maxTokens' | 'cacheFor'>;

const LEAST_OUTPUT_TOKENS = 1_024;

/** What the call may have. Null when it may not be made now: the agent has then parked, or failed. */
export async function admit(
  { provider, traffic }: Pick<NativeAgent, 'provider' | 'traffic'>,
  { tx, agent }: Commit,
  { model, maxTokens, cacheFor, webSearch }: Pick<Prompt, 'model' | 'maxTokens' | 'cacheFor' | 'webSearch'>,
  { mostPromptTokens, leastTokens = LEAST_OUTPUT_TOKENS }: Omit<ModelCall, 'prompt'>,
): Promise<Allowance | null> {
  const pausedMs = traffic.pausedForMs(model);
  if (pausedMs > 0) {
    waitOutRateLimit({ tx, agent }, model, pausedMs);
    return null;
  }
  if (tx.team.settings.maxBudgetUsd === null) return { maxTokens, cacheFor };
  const { table } = provider;
  if (!table.isPriced(model)) {
    await failAgent(tx, agent, { code: 'model', message: unpricedModel(model) });
    return null;
  }
  const quoteFor = (lifetime: Prompt['cacheFor']): Quote => {
    const worst = table.worstCase(model, mostPromptTokens, lifetime === '1h' || lifetime === 'mixed');
    const promptNanoUsd = worst.promptNanoUsd + (webSearch?.maxUses ?? 0) * NANO_USD_PER_WEB_SEARCH;
    return { ...worst, promptNanoUsd, model, maxTokens, leastTokens };
  };
  const lifetime = cacheFor !== 'never' && exceedsUnspent(tx.team, quoteFor(cacheFor)) ? '5m' : cacheFor;
  const funded = fundCall(tx, agent, quoteFor(lifetime));
  return funded === null ? null : { maxTokens: funded, cacheFor: lifetime };
}

/** Makes an admitted call, and commits its cost with whatever `take` makes of it. Trouble that is worth waiting out parks the agent. */
export async function send(
  native: NativeAgent,
  { onEnd, ...request }: Prompt & Partial<Pick<ModelRequest, 'onBegin' | 'onText'>> & { onEnd?(): void },
  take: (commit: TurnCommit, reply: Reply | ModelError) => Promise<void> | void,
): Promise<void> {
  const { run, provider, traffic, draining } = native;
  const ignore = (): void => undefined;
  const reply = await withAnySignal([run.signal, draining], (signal) => {
    const whole = { onBegin: ignore, onText: ignore, ...request, signal };
    return run.trace.chat(whole, () => provider.reply(whole));
  }).finally(onEnd);
  if (!reply.ok && reply.cause === 'rate-limit' && reply.retryable)
    traffic.pauseAllWorkers(request.model, pauseForAllMs(run.agent, reply));
  const actOnReply = (commit: TurnCommit): Promise<void> | void => {
    const isOwnModel = request.model === modelOf(provider.table, commit.agent, commit.tx.team);
    if (!reply.ok && !request.isBackground && dropImages(native, commit, reply)) return;
    const standIn = !reply.ok && reply.lacksModel && !request.isBackground && nextStandIn(provider, commit);
    if (standIn) return tryStandIn(commit.tx, commit.agent, standIn);
    if (!reply.ok && isWorthWaiting(commit, reply, { model: request.model, isOwnModel }))
      return retryLater(commit, reply);
    endModelWait(commit.tx, commit.agent);
    return take(commit, reply);
  };
  await commitTurns(native, async (commit) => {
    const { tx, agent } = commit;
    const { turns, reservation } = agent;
    const leastNanoUsd = !reply.ok && reply.isCutOff ? (reservation?.nanoUsd ?? 0) : 0;
    const spent = { ...reply.spent, nanoUsd: Math.max(reply.spent.nanoUsd, leastNanoUsd) };
    recordSpending(tx, agent, request.model, spent);
    await actOnReply(commit);
    if (agent.turns === turns) reportSpending(tx, agent, request.model, spent);
  });
}

/** Whether the request is to be made again, without images that may be why it was refused. */
function dropImages({ conversation }: NativeAgent, { tx, agent, append }: TurnCommit, error: ModelError): boolean {
  // A turn that the API paused must be sent back with nothing after it.
  const note = agent.replyTrouble.pauses ? null : noteOnImages(conversation.turns, error);
  if (!note) return false;
  append('user', [note]);
  warn(tx, 'model', `An image was dropped from the conversation of ${agent.name}. ${error.message}`);
  return true;
}

/** Admits and sends a call. Where `take` is not reached, the agent has parked, and comes back to the same work. */
export async function askModel(
  native: NativeAgent,
  { prompt: asked, ...bounds }: ModelCall,
  take: (commit: TurnCommit, reply: Reply | ModelError) => Promise<void> | void,
): Promise<void> {
  const { run, provider } = native;
  // A budget cannot be kept on a small model with no known price, so the agent's own stands in for it.
  const isUsable = run.team.settings.maxBudgetUsd === null || provider.table.isPriced(asked.model);
  const prompt = isUsable ? asked : { ...asked, model: modelOf(provider.table, run.agent, run.team) };
  const allowance = await run.commit((commit) => admit(native, commit, prompt, bounds));
  if (!allowance) return;
  await send(native, { ...prompt, ...allowance }, take);
}
