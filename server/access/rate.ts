import { MusterError } from '../../schema/basics/errors.ts';
import type { Principal } from './principal.ts';

const WINDOW_MS = 60_000;

export class RateLimited extends MusterError {
  readonly retryAfterSeconds: number;

  constructor(limit: number, retryAfterSeconds: number) {
    super(
      'rate_limited',
      `This token has reached its limit of ${limit} requests a minute (MUSTER_RATE_LIMIT). Try again in ${retryAfterSeconds} s.`,
    );
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** Gives each token so many requests in the minute that starts with its first. All of them may come at once. */
export class RequestRate {
  readonly #limit: number;
  /** In the order in which they end. */
  readonly #windows = new Map<Principal['tokenId'], { endsAt: number; count: number }>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  count({ tokenId }: Principal, now = performance.now()): void {
    for (const [id, { endsAt }] of this.#windows) {
      if (endsAt > now) break;
      this.#windows.delete(id);
    }
    const window = this.#windows.get(tokenId) ?? { endsAt: now + WINDOW_MS, count: 0 };
    this.#windows.set(tokenId, window);
    if (++window.count > this.#limit) throw new RateLimited(this.#limit, Math.ceil((window.endsAt - now) / 1_000));
  }
}
