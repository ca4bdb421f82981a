import { NO_SPENDING } from '../../schema/basics/usage.ts';
import type { ModelTable } from '../../schema/models/model-table.ts';
import { withAnySignal } from '../../workspace/async/any-signal.ts';
import type { Attempt, Send } from './attempt.ts';
import { BodyBytes, type RequestBody } from './body-bytes.ts';
import { chatBody } from './chat-body.ts';
import { type Endpoint, keyProblem, urlOf } from './endpoint.ts';
import { mend } from './mend.ts';
import { messagesBody } from './messages-body.ts';
import type { ModelError, ModelProvider, ModelRequest, Prompt, Reply } from './model.ts';
import { plainPrompt } from './plain-prompt.ts';
import { markThinking, originOf, withoutThinking, withThinkingOf } from './thinking.ts';
import { refusesThinking, troubleOf } from './trouble.ts';

/** Each SDK takes a while to load, so only the one in use is, with the first request. */
export function createProvider(endpoint: Endpoint, table: ModelTable): ModelProvider {
  const { provider } = endpoint;
  let sending: Promise<Send> | undefined;
  const bytesByConversation = new WeakMap<Prompt['turns'], BodyBytes>();

  function bodyOf(stored: Prompt): RequestBody {
    const prompt = { ...stored, turns: withThinkingOf(originOf(endpoint, stored.model), stored.turns) };
    if (provider === 'anthropic') return messagesBody(prompt, table);
    const plain = plainPrompt(prompt, table);
    return provider === 'openai' ? chatBody(plain, table, urlOf(endpoint)) : messagesBody(plain, table);
  }

  async function attempt(request: ModelRequest): Promise<Attempt> {
    sending ??= (provider === 'openai' ? import('./openai.ts') : import('./anthropic.ts')).then((protocol) =>
      protocol.connect(endpoint),
    );
    const [send, body] = [await sending, bodyOf(request)];
    const bytes = bytesByConversation.get(request.turns) ?? new BodyBytes();
    bytesByConversation.set(request.turns, bytes);
    // An SDK leaves a listener on the signal that it is given, so it gets one that lives only as long as the call.
    const outcome = await withAnySignal([request.signal], (signal) => send(bytes.of(body), { ...request, signal }));
    request.signal.throwIfAborted();
    return provider === 'anthropic' ? outcome : mend(outcome, request.turns, body);
  }

  async function reply(request: ModelRequest): Promise<Reply | ModelError> {
    const problem = keyProblem(endpoint);
    if (problem) return { ok: false, message: problem, cause: 'other', retryable: false, spent: NO_SPENDING };

    const { model, turns } = request;
    const startedAt = Date.now();
    let outcome = await attempt(request);
    // A gateway that rewrites requests breaks the signatures. The refusal is free, and the model can do without them.
    if (provider === 'anthropic-compatible' && refusesThinking(outcome.failure))
      outcome = await attempt({ ...request, turns: withoutThinking(turns) });

    const { content, hasBrokenCall, stopReason, stopDetail, failure, hourTokens, webSearches } = outcome;
    const usage = outcome.usage ?? NO_SPENDING;
    const nanoUsd = table.costInNanoUsd(model, usage, hourTokens, webSearches);
    const spent = { ...usage, nanoUsd, apiMs: Date.now() - startedAt };
    if (stopReason === null) {
      const isCutOff = outcome.usage !== null && (!failure || 'error' in failure);
      return { ok: false, ...troubleOf(failure, endpoint, model), isCutOff, spent };
    }
    const marked = markThinking(content, originOf(endpoint, model));
    return { ok: true, content: marked, hasBrokenCall, stopReason, stopDetail, spent };
  }

  return {
    vendor: provider === 'openai' ? 'openai' : 'anthropic',
    table,
    hasWebSearch: provider === 'anthropic',
    bodyOf,
    reply,
  };
}
