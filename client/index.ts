import { API, type BodyOf, type Operation, type ParamsOf, type QueryOf, type ResponseOf } from '../schema/api.ts';
import { describeError, type Problem } from '../schema/errors.ts';
import type { DeltaFrame, TeamEvent } from '../schema/events.ts';
import type { WithheldEvent } from '../schema/token.ts';

/** The server refused a request. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/** No answer came. The request may or may not have taken effect. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';
}

export type Request<Op extends Operation> = ParamsOf<Op> & {
  query?: Partial<QueryOf<Op>>;
  body?: BodyOf<Op>;
  idempotencyKey?: string;
  signal?: AbortSignal;
};

/** Muster's API, typed by the same table that the server validates with. */
export class Client {
  readonly url: string;
  readonly #token: string;

  constructor({ url, token }: { url: string; token: string }) {
    this.url = url.replace(/\/+$/, '');
    this.#token = token;
  }

  async call<Op extends Operation>(operation: Op, request: Request<Op>): Promise<ResponseOf<Op>> {
    const { method, path } = API[operation];
    const { query = {}, body, idempotencyKey, signal } = request;
    const params: Record<string, unknown> = request;
    const search = new URLSearchParams(
      Object.entries(query).flatMap(([name, value]): [string, string][] =>
        value === undefined ? [] : [[name, String(value)]],
      ),
    );
    const response = await this.#fetch(
      `${path.replace(/\{(\w+)\}/g, (_, name: string) => encodeURIComponent(String(params[name])))}?${search}`,
      {
        method,
        signal,
        body: body === undefined ? undefined : JSON.stringify(body),
        headers: { 'content-type': 'application/json', ...(idempotencyKey && { 'idempotency-key': idempotencyKey }) },
      },
    );
    if (response.status === 204) return null as ResponseOf<Op>;
    if (!response.headers.get('content-type')?.includes('json')) throw this.#stranger(response);
    return (await response.json().catch(this.#lost(signal))) as ResponseOf<Op>;
  }

  /**
   * The team's events after `after` that the token may read, and live text. It ends only by throwing, so that no gap
   * can pass unnoticed.
   */
  async *stream(team: string, after: number, signal?: AbortSignal): AsyncGenerator<TeamEvent | DeltaFrame> {
    const { body } = await this.#fetch(`/v1/teams/${encodeURIComponent(team)}/stream?after=${after}`, { signal });
    const reader = (body ?? new Blob([]).stream()).pipeThrough(new TextDecoderStream()).getReader();
    let partial = '';
    try {
      for (;;) {
        const { value, done } = await reader.read().catch(this.#lost(signal));
        if (done) throw new ConnectionError(`The stream from ${this.url} ended.`);
        const lines = (partial + value).split('\n');
        partial = lines.pop() ?? '';
        for (const line of lines.filter((line) => line.startsWith('data: '))) {
          const frame: TeamEvent | WithheldEvent | DeltaFrame = JSON.parse(line.slice('data: '.length));
          if (frame.type !== 'event.withheld') yield frame;
        }
      }
    } finally {
      await Promise.allSettled([reader.cancel()]);
    }
  }

  async #fetch(
    path: string,
    init: Omit<RequestInit, 'headers'> & { headers?: Record<string, string> },
  ): Promise<Response> {
    const headers = { ...init.headers, authorization: `Bearer ${this.#token}` };
    const response = await fetch(this.url + path, { ...init, headers }).catch(this.#lost(init.signal));
    if (response.ok) return response;
    if (response.headers.get('content-type')?.includes('problem+json'))
      throw new ApiError((await response.json()) as Problem);
    throw this.#stranger(response);
  }

  #stranger({ status }: Response): ConnectionError {
    return new ConnectionError(`${this.url} answered ${status}, and not as Muster does.`);
  }

  #lost(signal: AbortSignal | null | undefined): (error: unknown) => never {
    return (error) => {
      throw signal?.aborted
        ? error
        : new ConnectionError(`Could not reach Muster at ${this.url}: ${describeError(error)}`);
    };
  }
}
