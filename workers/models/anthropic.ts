import Anthropic, { APIError } from '@anthropic-ai/sdk';
import type { RawMessageStreamEvent } from '@anthropic-ai/sdk/resources/messages';
import type { Stream } from '@anthropic-ai/sdk/streaming';
import { post } from '../../workspace/network/post.ts';
import type { Send } from './attempt.ts';
import { type Endpoint, urlOf } from './endpoint.ts';
import { ReplyBuilder } from './reply-builder.ts';
import { type Failure, refusalIn } from './trouble.ts';

const WIDELY_KNOWN_VERSION = '2023-06-01';

/** Speaks the Messages API. */
export function connect(endpoint: Endpoint): Send {
  const isCompatible = endpoint.provider === 'anthropic-compatible';
  // Without a key, the SDK would look for the user's own and send that.
  const { key = 'none', version = isCompatible ? WIDELY_KNOWN_VERSION : undefined } = endpoint;
  const client = new Anthropic({
    baseURL: urlOf(endpoint),
    apiKey: key,
    authToken: null,
    defaultHeaders: { ...(isCompatible && { 'x-api-key': key }), ...(version && { 'anthropic-version': version }) },
    fetch: post,
    // Retries are the loop's business, where waiting is durable and holds no slot.
    maxRetries: 0,
    logLevel: 'off',
    openTelemetry: false,
  });

  return async (body, { signal, onBegin, onText }) => {
    const builder = new ReplyBuilder();
    try {
      const options = { body, headers: { 'content-type': 'application/json' }, stream: true, signal };
      for await (const event of await client.post<Stream<RawMessageStreamEvent>>('/v1/messages', options)) {
        builder.add(event);
        if (event.type === 'message_start') onBegin();
        if (event.type === 'content_block_delta' && event.delta.type === 'text_delta') onText(event.delta.text);
        // Leaving early costs the connection, so it is only for endpoints that may send nonsense next, or hang.
        if (event.type === 'message_stop' && isCompatible) break;
      }
      return builder.finish();
    } catch (error) {
      return { ...builder.finish(), failure: failureOf(error) };
    }
  };
}

function failureOf(error: unknown): Failure {
  if (!(error instanceof APIError)) return { error };
  const { status, headers, error: body, message } = error as APIError;
  return headers ? refusalIn(body ?? message, status, headers) : { error };
}
