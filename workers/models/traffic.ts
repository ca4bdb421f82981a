import { setTimeout as sleep } from 'node:timers/promises';
import type { Bus } from '../../store/queue/bus.ts';

/** Past this, waiting for a sibling costs more time than the cache saves money. */
const MOST_WAIT_FOR_SIBLING_MS = 2_000;
const WARM_FOR_MS = 240_000;

/** When a worker's agents may call the model: not while it is rate-limited, and on a cold prefix not all at once. */
export class ModelTraffic {
  readonly #bus: Bus;
  readonly #pausedUntil = new Map<string, number>();
  readonly #prefixes = new Map<string, Promise<unknown>>();

  constructor(bus: Bus) {
    this.#bus = bus;
  }

  /** A worker that misses this learns of the limit from its own next request. */
  pauseAllWorkers(model: string, forMs: number): void {
    this.pause(model, forMs);
    this.#bus.publish('workers', { type: 'rate-limited', model, forMs });
  }

  pause(model: string, forMs: number): void {
    if (forMs > this.pausedForMs(model)) this.#pausedUntil.set(model, performance.now() + forMs);
  }

  pausedForMs(model: string): number {
    return Math.max(0, (this.#pausedUntil.get(model) ?? 0) - performance.now());
  }

  /**
   * A cache entry can be read only once the response that writes it has begun, so the first request with a prefix goes
   * ahead of the others. Returns what the caller calls when its own response begins, or fails.
   */
  async joinPrefix(key: string): Promise<() => void> {
    const written = this.#prefixes.get(key);
    if (written) return written.then(() => () => undefined);
    const begun = new AbortController();
    this.#prefixes.set(key, Promise.allSettled([sleep(MOST_WAIT_FOR_SIBLING_MS, null, { signal: begun.signal })]));
    setTimeout(() => this.#prefixes.delete(key), WARM_FOR_MS).unref();
    return () => begun.abort();
  }
}
