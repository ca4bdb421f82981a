import type { Writable } from 'node:stream';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Store } from '../../store/store.ts';
import { liveTokenIds } from '../../store/tokens.ts';
import type { Principal } from './principal.ts';

/** How soon a token that was revoked through another server loses what it has open here. */
const POLL_MS = 1_000;

const tokenRevoked = (): MusterError => new MusterError('unauthorized', 'The token has been revoked.');

/** The streams, waits and fetches that each token has open: bounds their number, and ends them with the token. */
export class OpenRequests {
  readonly #store: Store;
  readonly #limit: number;
  readonly #byToken = new Map<Principal['tokenId'], Set<AbortController>>();

  constructor(store: Store, limit: number, closing: AbortSignal) {
    this.#store = store;
    this.#limit = limit;
    const timer = setInterval(() => {
      this.#endRevoked().catch((err: unknown) => store.log.debug({ err }, 'tokens will be checked again'));
    }, POLL_MS).unref();
    closing.addEventListener('abort', () => clearInterval(timer));
  }

  /** Counts one more until `over` aborts. The signal aborts when the token is revoked. */
  hold({ tokenId }: Principal, over: AbortSignal): AbortSignal {
    const open = this.#byToken.get(tokenId) ?? new Set();
    if (open.size >= this.#limit) {
      throw new MusterError(
        'too_many_streams',
        `This token has reached its limit of ${this.#limit} open streams and waits (MUSTER_STREAM_LIMIT).`,
      );
    }
    const revoked = new AbortController();
    if (over.aborted) return revoked.signal;
    this.#byToken.set(tokenId, open.add(revoked));
    over.addEventListener('abort', () => {
      open.delete(revoked);
      if (open.size === 0) this.#byToken.delete(tokenId);
    });
    return revoked.signal;
  }

  end(tokenId: number): void {
    for (const revoked of this.#byToken.get(tokenId) ?? []) revoked.abort(tokenRevoked());
  }

  async #endRevoked(): Promise<void> {
    const ids = [...this.#byToken.keys()].filter((id) => id !== null);
    if (ids.length === 0) return;
    const live = await liveTokenIds(this.#store.db, ids);
    for (const id of ids) if (!live.has(id)) this.end(id);
  }
}

/** Aborts once a response or a socket has closed. */
export function closeOf(connection: Writable): AbortSignal {
  const closed = new AbortController();
  if (connection.destroyed) closed.abort();
  connection.once('close', () => closed.abort());
  return closed.signal;
}
