import { NO_SPENDING } from '../../schema/basics/usage.ts';
import type { ModelTable } from '../../schema/models/model-table.ts';
import { withAnySignal } from '../../workspace/async/any-signal.ts';
import { explainFailure, refusesThinking } from './explain-failure.ts';
import type { ModelError, ModelProvider, ModelRequest, Prompt, Reply } from './model.ts';
import { type Attempt, NOTHING, type Send } from './protocols/attempt.ts';
import { BodyBytes, type RequestBody } from './protocols/body-bytes.ts';
import { createPost } from './protocols/http.ts';
import { bodyWithin, learnFrom, type Quirks } from './protocols/quirks.ts';
import { repairAttempt } from './protocols/repair.ts';
import { type Endpoint, keyProblem } from './providers/provider.ts';
import { withoutRefusedImages } from './refused-images.ts';
import { markThinking, originOf, withoutThinking, withThinkingOf } from './thinking.ts';

export function createProvider(endpoint: Endpoint, table: ModelTable): ModelProvider {
  const { provider, url } = endpoint;
  const connect = async (): Promise<Send> => provider.connect(endpoint, createPost(endpoint));
  let sending: Promise<Send> | undefined;
  const bytesByConversation = new WeakMap<Prompt['turns'], BodyBytes>();
  const quirksByModel = new Map<string, Quirks>();
  const originFor = (model: string): string =>
    provider.keepsThinkingUnmarked ? '' : originOf(provider.name, url, model);

  function bodyOf(prompt: Prompt, quirks = quirksByModel.get(prompt.model) ?? {}): RequestBody {
    const turns = withThinkingOf(originFor(prompt.model), withoutRefusedImages(prompt.turns));
    return bodyWithin(quirks, { ...prompt, turns }, (within) => provider.body(within, table, endpoint, quirks));
  }

  async function attempt(request: ModelRequest, body: RequestBody): Promise<Attempt> {
    sending ??= connect();
    const bytes = bytesByConversation.get(request.turns) ?? new BodyBytes();
    bytesByConversation.set(request.turns, bytes);
    const outcome = await sending.then(
      // An SDK leaves a listener on the signal that it is given, so it gets one that lives only as long as the call.
      (send) => withAnySignal([request.signal], (signal) => send(bytes.of(body), { ...request, signal })),
      (error: unknown) => ({ ...NOTHING, failure: { error } }),
    );
    request.signal.throwIfAborted();
    return provider.sendsSoundReplies ? outcome : repairAttempt(outcome, request, body);
  }

  /** Asks again for as long as a refusal shows a way round itself. A quirk is remembered once it has helped. */
  async function negotiate(request: ModelRequest, quirks: Quirks, hasThinking = true): Promise<Attempt> {
    const body = bodyOf(request, quirks);
    const outcome = await attempt(request, body);
    const { failure } = outcome;
    if (!failure) quirksByModel.set(request.model, { ...quirksByModel.get(request.model), ...quirks });
    if (!failure || 'error' in failure || outcome.content.length > 0 || !provider.hasQuirks) return outcome;
    if (hasThinking && refusesThinking(failure))
      return negotiate({ ...request, turns: withoutThinking(request.turns) }, quirks, false);
    const learnt = learnFrom(failure, body, request, quirks);
    return learnt ? negotiate(request, learnt, hasThinking) : outcome;
  }

  async function reply(request: ModelRequest): Promise<Reply | ModelError> {
    const problem = keyProblem(endpoint);
    if (problem) return { ok: false, message: problem, cause: 'key', retryable: false, spent: NO_SPENDING };

    const { model, cacheFor } = request;
    const startedAt = Date.now();
    const outcome = await negotiate(request, quirksByModel.get(model) ?? {});

    const { content, hasBrokenCall, calledInText, stopReason, stopDetail, failure, webSearches } = outcome;
    const usage = outcome.usage ?? NO_SPENDING;
    // Gateways do not say how long what was written lasts.
    const mayLastAnHour = !provider.sendsSoundReplies && cacheFor === '1h' && table.isClaude(model);
    const hourTokens = outcome.hourTokens ?? (mayLastAnHour ? usage.cacheCreationInputTokens : 0);
    const nanoUsd = table.costInNanoUsd(model, usage, hourTokens, webSearches);
    const spent = { ...usage, nanoUsd, apiMs: Date.now() - startedAt };
    if (stopReason === null) {
      const isCutOff = outcome.usage !== null && (!failure || 'error' in failure);
      const explanation = explainFailure(failure, endpoint, model);
      // A cloud's SDK keeps the credentials that it found, or its failure to find any, though the user signs in again.
      if (explanation.cause === 'key') sending = undefined;
      return { ok: false, ...explanation, isCutOff, spent };
    }
    const marked = markThinking(content, originFor(model));
    return { ok: true, content: marked, hasBrokenCall, calledInText, stopReason, stopDetail, spent };
  }

  return {
    vendor: provider.vendor,
    endpointId: `${provider.name} ${new URL(url).host}`,
    table,
    hasKey: keyProblem(endpoint) === null,
    hasWebSearch: provider.hasWebSearch,
    servesOnlyClaude: provider.servesClaude === 'always',
    bodyOf: (prompt) => bodyOf(prompt),
    reply,
  };
}
