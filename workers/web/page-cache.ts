export interface Page {
  url: string;
  text: string;
}

const LIMITS = { ms: 5 * 60_000, pages: 100, chars: 16_000_000 };

/** Pages that were fetched a moment ago, so that a second question or the next part needs no second download. */
export class PageCache {
  /** Oldest first. */
  readonly #entries = new Map<string, { page: Page; expiresAt: number }>();
  readonly #limits: typeof LIMITS;

  constructor(limits = LIMITS) {
    this.#limits = limits;
  }

  get(key: string, now = Date.now()): Page | undefined {
    this.#trim(now);
    return this.#entries.get(key)?.page;
  }

  set(key: string, page: Page, now = Date.now()): void {
    this.#entries.delete(key);
    this.#entries.set(key, { page, expiresAt: now + this.#limits.ms });
    this.#trim(now);
  }

  #trim(now: number): void {
    let chars = [...this.#entries.values()].reduce((sum, { page }) => sum + page.text.length, 0);
    for (const [key, { page, expiresAt }] of this.#entries) {
      if (expiresAt > now && chars <= this.#limits.chars && this.#entries.size <= this.#limits.pages) return;
      this.#entries.delete(key);
      chars -= page.text.length;
    }
  }
}
