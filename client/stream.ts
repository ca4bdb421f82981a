import type { DeltaFrame, TeamEvent } from '../schema/api/events.ts';
import type { WithheldEvent } from '../schema/api/token.ts';
import type { Team } from '../schema/teams/team.ts';
import { ApiError, ConnectionError, isTransient } from './errors.ts';
import type { Http } from './http.ts';

export type Frame = TeamEvent | WithheldEvent | DeltaFrame;

export type StreamState =
  | { status: 'connecting' | 'open' | 'closed' }
  /** `attempt` counts the failures since the stream was last open. */
  | { status: 'reconnecting'; attempt: number; error: ApiError | ConnectionError };

export interface StreamOptions {
  /** The `seq` of the last event that the caller already has. */
  after?: number;
  /** Ends the iteration, without an error. */
  signal?: AbortSignal;
  onState?(state: StreamState): void;
  /** A connection that says nothing for this long is replaced. The server sends a heartbeat every 15 s. */
  silenceMs?: number;
}

/** Waits after a failure and gives the server to try next, or throws to end the stream. */
export type Recover = (error: ApiError | ConnectionError, attempt: number) => Promise<Http>;

const SILENCE_MS = 40_000;
const BACKOFF_MS = { first: 250, longest: 10_000 };

/** Doubles with each attempt. The jitter keeps a restarted server's readers from all returning at once. */
export function backOff(attempt: number, signal: AbortSignal | undefined): Promise<void> {
  const ceiling = Math.min(BACKOFF_MS.first * 2 ** (attempt - 1), BACKOFF_MS.longest);
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : (ceiling * (1 + Math.random())) / 2);
    signal?.addEventListener('abort', end);
  });
}

/** One connection, which closes itself when an answer that it waits for does not come. */
class Connection {
  readonly #closing = new AbortController();
  readonly #http: Http;
  readonly #silenceMs: number;
  readonly #signal: AbortSignal;

  constructor(http: Http, { silenceMs = SILENCE_MS, signal }: StreamOptions) {
    this.#http = http;
    this.#silenceMs = silenceMs;
    this.#signal = AbortSignal.any([this.#closing.signal, ...(signal ? [signal] : [])]);
  }

  team(path: string): Promise<Team> {
    return this.#inTime(this.#http.json<Team>(path, { signal: this.#signal }));
  }

  async frames(path: string): Promise<AsyncGenerator<Frame>> {
    const read = await this.#inTime(this.#http.open(path, this.#signal));
    return parseFrames(() => this.#inTime(read()));
  }

  close(reason?: ConnectionError): void {
    this.#closing.abort(reason);
  }

  /** The clock runs only during a read, so a slow consumer is not taken for a silent server. */
  #inTime<T>(answer: Promise<T>): Promise<T> {
    const timer = setTimeout(
      () => this.close(new ConnectionError(`${this.#http.url} has been silent for ${this.#silenceMs / 1_000} s.`)),
      this.#silenceMs,
    );
    return answer.finally(() => clearTimeout(timer));
  }
}

/** Muster sends each frame as one `data` line. A line that a drop cuts short is never parsed. */
async function* parseFrames(read: () => Promise<string>): AsyncGenerator<Frame> {
  for (let partial = ''; ; ) {
    const lines = (await read()).split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines) if (line.startsWith('data:')) yield JSON.parse(line.slice('data:'.length)) as Frame;
  }
}

function teamReplaced(team: string): ApiError {
  const detail = `Team ${team} has been deleted, and another has taken its name.`;
  return new ApiError({ type: 'about:blank', title: 'Not Found', status: 404, code: 'team_not_found', detail });
}

export async function* followTeam(
  first: Http,
  team: string,
  options: StreamOptions,
  recover: Recover,
): AsyncGenerator<Frame, void> {
  const { signal, onState } = options;
  const path = `/v1/teams/${encodeURIComponent(team)}`;
  let [http, cursor, attempt] = [first, options.after ?? 0, 0];
  let teamId: string | undefined;
  onState?.({ status: 'connecting' });
  try {
    while (!signal?.aborted) {
      const connection = new Connection(http, options);
      try {
        // The cursor means nothing in the log of another team by the same name.
        const { id } = await connection.team(path);
        teamId ??= id;
        if (id !== teamId) throw teamReplaced(team);
        const frames = await connection.frames(`${path}/stream?after=${cursor}`);
        attempt = 0;
        onState?.({ status: 'open' });
        for await (const frame of frames) {
          if (signal?.aborted) return;
          if ('seq' in frame) cursor = frame.seq;
          yield frame;
        }
      } catch (error) {
        if (signal?.aborted) return;
        if (!isTransient(error)) throw error;
        onState?.({ status: 'reconnecting', attempt: ++attempt, error });
        http = await recover(error, attempt);
      } finally {
        connection.close();
      }
    }
  } finally {
    onState?.({ status: 'closed' });
  }
}
