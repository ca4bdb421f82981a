// The LFS objects of a worker that shares no folder with the server.
import { describeError } from '../../schema/basics/errors.ts';
import type { LfsStore } from '../lfs/store.ts';
import { type HubServer, HubUnreachable } from './team-objects.ts';

const TRANSFERS_AT_ONCE = 8;

export class MirroredLfs {
  readonly #mirror: LfsStore;
  readonly #url: string;
  readonly #token: string;

  /** `gitUrl` is the team's git endpoint. */
  constructor(mirror: LfsStore, gitUrl: string, { token }: HubServer) {
    this.#mirror = mirror;
    this.#url = `${gitUrl}/info/lfs/objects`;
    this.#token = token;
  }

  /** One that the hub lacks is passed over: its file stays a pointer, as it is for the user. */
  async download(oids: Iterable<string>): Promise<void> {
    const queue = [...oids].filter((oid) => !this.#mirror.has(oid));
    const work = async (): Promise<void> => {
      for (let oid = queue.pop(); oid !== undefined; oid = queue.pop()) {
        const response = await this.#request('GET', oid);
        if (response?.body) await this.#mirror.add(oid, orUnreachable(response.body));
      }
    };
    await Promise.all(Array.from({ length: TRANSFERS_AT_ONCE }, work));
  }

  /** That the mirror has it proves nothing, since a mirror can outlive its hub. */
  async upload(oid: string): Promise<void> {
    if (await this.#request('HEAD', oid)) return;
    const response = await this.#request('PUT', oid, this.#mirror.read(oid));
    if (!response) throw new Error(`The server has no team to take the Git LFS object ${oid} for.`);
  }

  /** Null when there is no such thing. */
  async #request(method: string, oid: string, body?: AsyncIterable<Buffer>): Promise<Response | null> {
    const headers = { authorization: `Bearer ${this.#token}`, 'content-type': 'application/octet-stream' };
    // To be able to follow a redirect, `fetch` would keep the whole body in memory.
    const options = { method, headers, body, duplex: 'half', redirect: 'error' } as const;
    const response = await fetch(`${this.#url}/${oid}`, options).catch((error: unknown) =>
      Promise.reject(unreachable(error)),
    );
    if (response.ok) return response;
    const said = `It answered ${response.status} for a Git LFS object. ${await response.text()}`;
    if (response.status === 404) return null;
    throw response.status >= 500 || response.status === 401
      ? unreachable(said)
      : new Error(`The server refused. ${said}`);
  }
}

const unreachable = (cause: unknown): HubUnreachable =>
  new HubUnreachable(`The server at MUSTER_URL is out of reach. ${describeError(cause)}`);

async function* orUnreachable(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  try {
    yield* body;
  } catch (error) {
    throw unreachable(error);
  }
}
