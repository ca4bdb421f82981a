import type { BodyOf, Operation, ParamsOf, QueryOf, ResponseOf } from '../schema/api/routes/index.ts';
import { ApiError, type ConnectionError } from './errors.ts';
import { type Fetch, Http } from './http.ts';
import { type ItemOf, itemsOf, type ListOperation } from './paging.ts';
import { ROUTES } from './routes.ts';
import { backOff, type Frame, followTeam, type StreamOptions } from './stream.ts';

export type Request<Op extends Operation> = ParamsOf<Op> & {
  query?: Partial<QueryOf<Op>>;
  body?: BodyOf<Op>;
  idempotencyKey?: string;
  signal?: AbortSignal;
};

export interface Reconnection {
  /** Replaces the backoff. It resolves when it is time to try again, to the client to try, or throws to give up. */
  reconnect?(error: ApiError | ConnectionError, attempt: number): Promise<Client>;
}

type Readiness = { checks: Record<string, string> };

function pathOf(template: string, params: Record<string, unknown>, query: object): string {
  const path = template.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(params[name] ?? '');
    // A URL resolves dots, however they are escaped, and the request would reach another route.
    if (/^\.{0,2}$/.test(value)) throw new TypeError(`${template} needs a name for {${name}}, and got "${value}".`);
    return encodeURIComponent(value);
  });
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const search = new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]));
  return given.length > 0 ? `${path}?${search}` : path;
}

/** Muster's API, typed by the same table that the server validates with. */
export class Client {
  readonly #http: Http;

  /** Without a token, only `openApi` and `readiness` are of use. */
  constructor({ url, token, fetch }: { url: string; token?: string; fetch?: Fetch }) {
    this.#http = new Http(url, token, fetch);
  }

  get url(): string {
    return this.#http.url;
  }

  /** With `format: 'markdown'`, the report is its text. */
  call<Format extends 'json' | 'markdown'>(
    operation: 'getReport',
    request: Request<'getReport'> & { query: { format: Format } },
  ): Promise<Format extends 'markdown' ? string : ResponseOf<'getReport'>>;
  call<Op extends Operation>(operation: Op, request: Request<Op>): Promise<ResponseOf<Op>>;
  async call<Op extends Operation>(operation: Op, request: Request<Op>): Promise<unknown> {
    const query: { format?: string } = request.query ?? {};
    if (operation !== 'getReport' || query.format !== 'markdown') return this.#send(operation, request, query);
    return this.#http.markdown(pathOf(ROUTES.getReport.path, request, query), request.signal);
  }

  /** Every item of a list, from `query.cursor` on, in pages of `query.limit`. */
  list<Op extends ListOperation>(operation: Op, request: Request<Op>): AsyncGenerator<ItemOf<Op>, void> {
    const query: { cursor?: string } = request.query ?? {};
    return itemsOf<ItemOf<Op>>((cursor) => this.#send(operation, request, { ...query, cursor }), query.cursor);
  }

  /**
   * A team's events, each once and in order, with live text between them. It reconnects for as long as it takes, and
   * throws only what waiting cannot mend, such as a revoked token or a deleted team.
   */
  stream(team: string, options: StreamOptions & Reconnection = {}): AsyncGenerator<Frame, void> {
    return followTeam(this.#http, team, options, async (error, attempt) => {
      if (options.reconnect) return (await options.reconnect(error, attempt)).#http;
      await backOff(attempt, options.signal);
      return this.#http;
    });
  }

  /** The server's OpenAPI document. */
  openApi(signal?: AbortSignal): Promise<Record<string, unknown>> {
    return this.#http.json('/openapi.json', { signal });
  }

  /** For each thing that the server depends on, `ok` or what is wrong with it. */
  async readiness(signal?: AbortSignal): Promise<Record<string, string>> {
    const { checks } = await this.#http.json<Readiness>('/readyz', { signal }).catch((error: unknown) => {
      if (error instanceof ApiError && 'checks' in error.problem) return error.problem as Readiness;
      throw error;
    });
    return checks;
  }

  async #send<Op extends Operation, T>(operation: Op, request: Request<Op>, query: object): Promise<T> {
    if (!Object.hasOwn(ROUTES, operation)) throw new TypeError(`Muster's API has no operation "${operation}".`);
    const { method, path } = ROUTES[operation];
    const { body, idempotencyKey, signal } = request;
    return this.#http.json(pathOf(path, request, query), {
      method,
      signal,
      body: body === undefined ? undefined : JSON.stringify(body),
      headers: { 'content-type': 'application/json', ...(idempotencyKey && { 'idempotency-key': idempotencyKey }) },
    });
  }
}
