import OpenAI, { APIError } from 'openai';
import type { ChatCompletionChunk } from 'openai/resources/chat/completions';
import type { Stream } from 'openai/streaming';
import { post } from '../../workspace/network/post.ts';
import type { Send } from './attempt.ts';
import { ChatReplyBuilder } from './chat-reply-builder.ts';
import { type Endpoint, urlOf } from './endpoint.ts';
import { type Failure, refusalIn } from './trouble.ts';

class Client extends OpenAI {
  /** Keeps all of an error's body. The SDK keeps only its `error` field, which some servers do not have. */
  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    return new APIError(status, body, text, headers);
  }
}

/** Speaks chat completions. */
export function connect(endpoint: Endpoint): Send {
  const headers = {
    'content-type': 'application/json',
    ...(endpoint.key && { authorization: `Bearer ${endpoint.key}` }),
  };
  // The SDK takes what it is not given from the process's environment, and headers in any case. So all are replaced.
  const client = new Client({
    baseURL: urlOf(endpoint),
    apiKey: 'replaced',
    adminAPIKey: null,
    organization: null,
    project: null,
    webhookSecret: null,
    fetch: (url, init) => post(url, { ...init, headers }),
    maxRetries: 0,
    logLevel: 'off',
  });

  return async (body, { signal, onBegin, onText }) => {
    const builder = new ChatReplyBuilder();
    try {
      const chunks = await client.post<Stream<ChatCompletionChunk>>('/chat/completions', {
        body,
        stream: true,
        signal,
      });
      for await (const chunk of chunks) {
        if (!builder.hasBegun) onBegin();
        const text = builder.add(chunk);
        if (text !== '') onText(text);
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
