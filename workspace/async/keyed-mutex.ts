import pLimit, { type LimitFunction } from 'p-limit';

/** Work under one key runs one piece at a time, within this process. */
export class KeyedMutex {
  readonly #lines = new Map<string, { limit: LimitFunction; length: number }>();

  async run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const line = this.#lines.get(key) ?? { limit: pLimit(1), length: 0 };
    this.#lines.set(key, line);
    line.length += 1;
    try {
      return await line.limit(work);
    } finally {
      if (--line.length === 0) this.#lines.delete(key);
    }
  }
}
