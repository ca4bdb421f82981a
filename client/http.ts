import type { Problem } from '../schema/basics/errors.ts';
import { ApiError, ConnectionError } from './errors.ts';

export interface Exchange {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

export type Fetch = (url: string, exchange: Exchange) => Promise<Response>;

/** Node's "fetch failed" says nothing. Its innermost cause does. */
function causeOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const inner: unknown = error instanceof AggregateError ? error.errors[0] : error.cause;
  return inner === undefined ? error.message : causeOf(inner);
}

/** Requests to one server. Each fails with an `ApiError`, a `ConnectionError` or its signal's reason. */
export class Http {
  readonly url: string;
  readonly #authorization: Record<string, string>;
  readonly #fetch: Fetch;

  constructor(url: string, token: string | undefined, send: Fetch = (...request) => fetch(...request)) {
    if (!/^https?:\/\/[^/]/i.test(url)) throw new TypeError(`"${url}" is not a URL such as http://127.0.0.1:7420.`);
    // fetch would refuse it in words that quote the token, and that look like an outage.
    if (/[^ -~]/.test(token?.trim() ?? '')) throw new TypeError('The token has a character that no token has.');
    this.#fetch = send;
    this.url = url.replace(/\/+$/, '');
    this.#authorization = token === undefined ? {} : { authorization: `Bearer ${token.trim()}` };
  }

  /** Null for 204. */
  async json<T>(path: string, exchange: Exchange = {}): Promise<T> {
    const response = await this.#send(path, exchange, 'application/json');
    return (response.status === 204 ? null : await response.json().catch(this.#lost(exchange.signal))) as T;
  }

  async markdown(path: string, signal: AbortSignal | undefined): Promise<string> {
    return (await this.#send(path, { signal }, 'text/markdown')).text().catch(this.#lost(signal));
  }

  /** Opens an event stream, and returns a function that reads its next piece. Aborting `signal` closes it. */
  async open(path: string, signal: AbortSignal): Promise<() => Promise<string>> {
    const { body } = await this.#send(path, { signal }, 'text/event-stream');
    const reader = body?.getReader();
    const decoder = new TextDecoder();
    return async () => {
      const piece = await reader?.read().catch(this.#lost(signal));
      if (!piece || piece.done) throw new ConnectionError(`The stream from ${this.url} ended.`);
      return decoder.decode(piece.value, { stream: true });
    };
  }

  async #send(path: string, exchange: Exchange, expectedType: string): Promise<Response> {
    const lost = this.#lost(exchange.signal);
    const headers = { ...exchange.headers, ...this.#authorization };
    const response = await this.#fetch(this.url + path, { ...exchange, headers }).catch(lost);
    const type = response.headers.get('content-type') ?? '';
    if (response.status === 204 || (response.ok && type.startsWith(expectedType))) return response;
    if (type.includes('problem+json')) throw new ApiError((await response.json().catch(lost)) as Problem);
    await response.body?.cancel().catch(lost);
    throw new ConnectionError(`${this.url} answered ${response.status}, and not as Muster does.`);
  }

  #lost(signal: AbortSignal | undefined): (error: unknown) => never {
    return (error) => {
      signal?.throwIfAborted();
      throw new ConnectionError(`Could not reach Muster at ${this.url}: ${causeOf(error)}`);
    };
  }
}
