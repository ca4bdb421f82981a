import type { Logger } from 'pino';

/** Runs one piece of work for each row, side by side, so that a slow one holds up no other. */
export class KeyedJobs<Id = number> {
  readonly #underWay = new Map<Id, Promise<void>>();
  readonly #askedAgain = new Set<Id>();
  readonly #name: string;
  readonly #work: (id: Id) => Promise<void>;
  readonly #closing: AbortSignal;
  readonly #log: Logger;

  constructor(name: string, work: (id: Id) => Promise<void>, closing: AbortSignal, log: Logger) {
    this.#name = name;
    this.#work = work;
    this.#closing = closing;
    this.#log = log;
  }

  /** One that is under way runs once more, since it may have looked already. */
  begin(id: Id): void {
    if (this.#closing.aborted) return;
    if (this.#underWay.has(id)) {
      this.#askedAgain.add(id);
      return;
    }
    const job = this.#work(id)
      .catch((err: unknown) => this.#log.warn({ err, id }, `${this.#name} failed, and will be tried again`))
      .finally(() => {
        this.#underWay.delete(id);
        if (this.#askedAgain.delete(id)) this.begin(id);
      });
    this.#underWay.set(id, job);
  }

  async finished(): Promise<void> {
    await Promise.all(this.#underWay.values());
  }
}
