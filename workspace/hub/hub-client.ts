// A worker's requests to the server that has the hub.

import { Agent, type Dispatcher, request } from 'undici';
import { describeError } from '../../schema/basics/errors.ts';
import { unlessAborted } from '../async/any-signal.ts';
import { type HubServer, HubUnreachable } from './team-objects.ts';

/** A server that has frozen must not hold a transfer for ever. */
export const SERVER_SILENCE_MS = 30_000;

type Options = Omit<Dispatcher.RequestOptions, 'path' | 'headers'> & { type?: string; signal?: AbortSignal };

const dispatcher = new Agent({ headersTimeout: SERVER_SILENCE_MS });

export const outOfReach = (cause: unknown): HubUnreachable =>
  new HubUnreachable(`The server at MUSTER_URL is out of reach. ${describeError(cause)}`);

export class HubClient {
  /** The team's git endpoint. */
  readonly url: string;
  readonly authorization: string;

  constructor({ url, token }: HubServer, teamName: string) {
    this.url = `${url.replace(/\/+$/, '')}/git/${teamName}`;
    this.authorization = `Bearer ${token}`;
  }

  /** The caller must read or dump the body. */
  request(path: string, { type, ...options }: Options): Promise<Dispatcher.ResponseData> {
    const headers = { authorization: this.authorization, 'content-type': type };
    const asking = request(`${this.url}/${path}`, { ...options, headers, dispatcher });
    // By itself, undici heeds the signal only once it has connected.
    return unlessAborted(asking, options.signal).catch((error: unknown) =>
      Promise.reject(options.signal?.aborted ? error : outOfReach(error)),
    );
  }

  /** Git words each failure differently, so the server itself is asked. Throws if it is away, or turns this worker away. */
  async assertServing(signal?: AbortSignal): Promise<void> {
    const { statusCode, body } = await this.request('info/refs?service=git-receive-pack', { method: 'GET', signal });
    await body.dump();
    if (statusCode >= 400) throw errorFor(statusCode, "for the team's refs");
  }
}

/** Only an outage is waited out. */
export function errorFor(status: number, subject: string): Error {
  const said = `It answered ${status} ${subject}.`;
  if (status >= 500 || status === 408 || status === 429) return outOfReach(said);
  if (status !== 401 && status !== 403) return new Error(`The server at MUSTER_URL refused. ${said}`);
  return new Error(
    `The server at MUSTER_URL refused this worker's MUSTER_TOKEN, which must be the same in every process. ${said}`,
  );
}
