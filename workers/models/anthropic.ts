import Anthropic, { APIError } from '@anthropic-ai/sdk';
import type { ModelTable } from '../../schema/model-table.ts';
import { NO_SPENDING } from '../../schema/usage.ts';
import { messagesBody } from './messages-body.ts';
import type { ModelError, ModelProvider, ModelRequest, Reply } from './model.ts';
import { ReplyBuilder } from './reply-builder.ts';
import { classify, noReply, type Trouble } from './trouble.ts';

export interface AnthropicConfig {
  apiKey?: string;
  authToken?: string;
  baseUrl?: string;
}

export function anthropicProvider({ apiKey, authToken, baseUrl }: AnthropicConfig, table: ModelTable): ModelProvider {
  // Retries are the loop's business, where waiting is durable and holds no slot.
  const options = { baseURL: baseUrl ?? null, maxRetries: 0, logLevel: 'off', openTelemetry: false } as const;
  const key = apiKey || authToken;
  // Any other character cannot go in a header, and the error for that would quote the key.
  const client =
    key && /^[\x20-\x7e]+$/.test(key)
      ? new Anthropic({ ...options, apiKey: apiKey || null, authToken: apiKey ? null : authToken })
      : null;
  const noKey = key
    ? `${keyVariable(apiKey)} holds a line break or a character outside ASCII, so it is not a key.`
    : 'There is no model key. Set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN where the worker runs.';
  return {
    table,
    hasWebSearch: true,
    bodyOf: (prompt) => messagesBody(prompt, table),
    reply: async (request) =>
      client
        ? streamReply(client, request, table)
        : { ok: false, message: noKey, cause: 'other', retryable: false, spent: NO_SPENDING },
  };
}

const keyVariable = (apiKey: unknown): string => (apiKey ? 'ANTHROPIC_API_KEY' : 'ANTHROPIC_AUTH_TOKEN');

async function streamReply(client: Anthropic, request: ModelRequest, table: ModelTable): Promise<Reply | ModelError> {
  const startedAt = Date.now();
  const builder = new ReplyBuilder();
  let trouble: Trouble | undefined;
  try {
    // The SDK leaves a listener on the signal that it is given, so it gets one that lives only as long as the call.
    for await (const event of await client.messages.create(messagesBody(request, table), {
      signal: AbortSignal.any([request.signal]),
    })) {
      builder.add(event);
      if (event.type === 'message_start') request.onBegin();
      if (event.type === 'content_block_delta' && event.delta.type === 'text_delta') request.onText(event.delta.text);
    }
  } catch (error) {
    if (!builder.isComplete) trouble = troubleOf(error, client, request.model);
  }
  request.signal.throwIfAborted();

  const spent = builder.spent(table, request.model, Date.now() - startedAt);
  const { stopReason, stopDetail } = builder;
  if (trouble) return { ok: false, ...trouble, spent };
  if (!builder.isComplete || stopReason === null)
    return { ok: false, message: "The model's reply broke off.", cause: 'other', retryable: true, spent };
  return { ok: true, ...builder.finish(), stopReason, stopDetail, spent };
}

function troubleOf(error: unknown, client: Anthropic, model: string): Trouble {
  const asked = { url: client.baseURL, api: 'Messages API', keyVariable: keyVariable(client.apiKey), model };
  if (!(error instanceof APIError) || (error.status === undefined && error.type === null)) return noReply(error, asked);
  const { status, type, errorCode: code, headers } = error as APIError;
  return classify({ status, type, code, headers, message: error.apiMessage ?? error.message }, asked);
}
