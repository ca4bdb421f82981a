// Every model call that an agent causes is admitted, made and paid for here.

import { LIMITS } from '../../../schema/basics/limits.ts';
import { NANO_USD_PER_WEB_SEARCH, unpricedModel } from '../../../schema/models/model-table.ts';
import { failAgent } from '../../../store/agents/end.ts';
import { inMs, park } from '../../../store/agents/transitions.ts';
import { exceedsUnspent, fundCall, type Quote } from '../../../store/budget/funding.ts';
import { recordSpending } from '../../../store/budget/spending.ts';
import { countFailedAttempt, forgetFailedAttempts } from '../../../store/conversation/replies.ts';
import { withAnySignal } from '../../../workspace/async/any-signal.ts';
import { modelOf } from '../../conversation/request.ts';
import { commitTurns, type TurnCommit } from '../../conversation/storage.ts';
import type { ModelError, ModelRequest, Prompt, Reply } from '../../models/model.ts';
import type { ModelCall } from '../../models/small-model.ts';
import type { Commit } from '../../run/agent-run.ts';
import type { NativeAgent } from './native-agent.ts';

/** The settings that a tight budget can lower. */
type Allowance = Pick<Prompt, 'maxTokens' | 'cacheFor'>;

const BACKOFF = { firstMs: 500, longestMs: 60_000, longestAskedMs: 3_600_000 };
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
    // Spread out, so that they do not all run into the limit again together.
    const until = inMs(tx, pausedMs * (1 + Math.random() / 4));
    park(tx, agent, { on: 'retry', for: `${model} is rate-limited`, until });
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

/** Makes an admitted call, and commits its cost with whatever `take` makes of it. Passing trouble parks the agent. */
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
  const attempts = (run.agent.replyTrouble.attempts ?? 0) + 1;
  const isRetried = !reply.ok && reply.retryable;
  // The API's limits refill by the minute, so after that long another agent may as well try.
  if (isRetried && reply.cause === 'rate-limit')
    traffic.pauseAllWorkers(request.model, Math.min(askedMs(reply) || backoffMs(attempts), BACKOFF.longestMs));
  await commitTurns(native, (commit) => {
    const leastNanoUsd = !reply.ok && reply.isCutOff ? (commit.agent.reservation?.nanoUsd ?? 0) : 0;
    const nanoUsd = Math.max(reply.spent.nanoUsd, leastNanoUsd);
    recordSpending(commit.tx, commit.agent, request.model, { ...reply.spent, nanoUsd });
    if (!isRetried) return take(commit, reply);
    if (attempts < LIMITS.modelAttempts) return retryLater(commit, reply.message, askedMs(reply));
    return take(commit, { ...reply, message: `${reply.message} (Gave up after ${attempts} attempts.)` });
  });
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
  await send(native, { ...prompt, ...allowance }, (commit, reply) => {
    forgetFailedAttempts(commit.tx, commit.agent);
    return take(commit, reply);
  });
}

const askedMs = ({ retryAfterMs = 0 }: ModelError): number => Math.min(retryAfterMs, BACKOFF.longestAskedMs);

const backoffMs = (attempts: number): number =>
  Math.min(BACKOFF.firstMs * 2 ** (attempts - 1), BACKOFF.longestMs) * (0.75 + Math.random() / 4);

/** The agent parks, so the wait holds no slot and outlives this process. */
export function retryLater({ tx, agent }: Commit, message: string, leastMs = 0): void {
  const attempts = countFailedAttempt(tx, agent);
  park(tx, agent, { on: 'retry', for: message, until: inMs(tx, Math.max(backoffMs(attempts), leastMs)) });
}
