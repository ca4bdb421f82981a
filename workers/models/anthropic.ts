import Anthropic, { APIError } from '@anthropic-ai/sdk';
import type { MessageCreateParamsStreaming } from '@anthropic-ai/sdk/resources/messages';
import { describeError } from '../../schema/errors.ts';
import { clip, withoutCredentials } from '../../schema/text.ts';
import type { Block } from '../../schema/transcript.ts';
import { NO_SPENDING } from '../../schema/usage.ts';
import { DEFAULT_MODEL, effortFor, expandAlias } from './catalog.ts';
import type { ModelError, ModelProvider, ModelRequest, Reply } from './model.ts';
import { ReplyBuilder } from './reply-builder.ts';

export interface AnthropicConfig {
  apiKey?: string;
  authToken?: string;
  baseUrl?: string;
  defaultModel?: string;
}

type Trouble = Omit<ModelError, 'ok' | 'spent'>;

export function anthropicProvider({ apiKey, authToken, baseUrl, defaultModel }: AnthropicConfig): ModelProvider {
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
    resolve: (model) => expandAlias(model ?? defaultModel ?? DEFAULT_MODEL),
    reply: async (request) =>
      client ? streamReply(client, request) : { ok: false, message: noKey, retryable: false, spent: NO_SPENDING },
  };
}

const keyVariable = (apiKey: unknown): string => (apiKey ? 'ANTHROPIC_API_KEY' : 'ANTHROPIC_AUTH_TOKEN');

async function streamReply(client: Anthropic, request: ModelRequest): Promise<Reply | ModelError> {
  const startedAt = Date.now();
  const builder = new ReplyBuilder();
  let trouble: Trouble | undefined;
  try {
    // The SDK leaves a listener on the signal that it is given, so it gets one that lives only as long as the call.
    for await (const event of await client.messages.create(toParams(request), {
      signal: AbortSignal.any([request.signal]),
    })) {
      builder.add(event);
      if (event.type === 'content_block_delta' && event.delta.type === 'text_delta') request.onText(event.delta.text);
    }
  } catch (error) {
    if (!builder.isComplete) trouble = classify(error, client, request.model);
  }
  request.signal.throwIfAborted();

  const spent = builder.spent(request.model, Date.now() - startedAt);
  const { stopReason, stopDetail } = builder;
  if (trouble) return { ok: false, ...trouble, spent };
  if (!builder.isComplete || stopReason === null)
    return { ok: false, message: "The model's reply broke off.", retryable: true, spent };
  return { ok: true, ...builder.finish(), stopReason, stopDetail, spent };
}

const CACHE = { cache_control: { type: 'ephemeral' } } as const;

/**
 * Three cache breakpoints: after the system prompt, which every agent of the type shares; at the end, for the next
 * step; and where the previous request ended, which a long turn would otherwise put out of the cache's reach.
 */
function toParams({ model, preamble, turns, maxTokens, effort }: ModelRequest): MessageCreateParamsStreaming {
  const accepted = effort && effortFor(model, effort);
  const lastUserTurn = turns.findLastIndex((turn) => turn.role === 'user');
  return {
    model,
    max_tokens: maxTokens,
    ...(accepted && { output_config: { effort: accepted } }),
    stream: true,
    tools: preamble.tools,
    system: [{ type: 'text', text: preamble.system, ...CACHE }],
    messages: turns.map(({ role, content }, index) => {
      const isMarked = index === lastUserTurn || index === lastUserTurn - 2;
      return { role, content: isMarked ? content.with(-1, { ...content.at(-1), ...CACHE } as Block) : content };
    }),
  };
}

const FINAL_ERROR_TYPES = [
  'invalid_request_error',
  'authentication_error',
  'billing_error',
  'permission_error',
  'not_found_error',
];

function classify(error: unknown, client: Anthropic, model: string): Trouble {
  const endpoint = withoutCredentials(client.baseURL);
  if (!(error instanceof APIError) || (error.status === undefined && error.type === null)) {
    return {
      message: withoutCredentials(`No reply from the model at ${endpoint}: ${describeError(error)}`),
      retryable: true,
    };
  }
  const { status, type, errorCode, headers } = error as APIError;
  const said = `${[status, type].filter(Boolean).join(' ')}: ${clip(error.apiMessage ?? error.message, 500)}`;
  if (status === 401)
    return {
      message: `The model's API refused the key (${said}). Check ${keyVariable(client.apiKey)}.`,
      retryable: false,
    };
  if (status === 404) {
    const message = `The API at ${endpoint} does not know the model "${model}", or is no Messages API (${said}).`;
    return { message, retryable: false };
  }

  // An error in mid-stream has a type but no status.
  const isPassing =
    status === undefined ? !FINAL_ERROR_TYPES.includes(type ?? '') : status >= 500 || [408, 409, 429].includes(status);
  const isFinal = errorCode?.endsWith('spend_limit_reached') || headers?.get('x-should-retry') === 'false';
  return {
    message: `The model's API answered ${said}`,
    retryable: isPassing && !isFinal,
    retryAfterMs: retryAfter(headers),
  };
}

function retryAfter(headers: Headers | undefined): number | undefined {
  const header = headers?.get('retry-after') ?? '';
  const readings = [
    Number.parseFloat(headers?.get('retry-after-ms') ?? ''),
    Number(header || Number.NaN) * 1_000,
    Date.parse(header) - Date.now(),
  ];
  return readings.find((ms) => ms >= 0);
}
