/** A rest counts for at most this much. */
export const LONGEST_REST_MS = 20_000;

export interface Cut {
  /** When the rest ended. */
  until: number;
  restMs: number;
  /** By this cut and all before it. */
  savedMs: number;
}

/** A team's time with its long rests cut short, so that a night's wait does not squeeze the work off a chart. */
export class WorkClock {
  readonly cuts: Cut[] = [];
  isRunning = false;
  #began: number | undefined;
  #last = 0;

  /** Takes the time of each event, in order. */
  tick(at: number): void {
    const restMs = this.#began === undefined || this.isRunning ? 0 : at - this.#last;
    if (restMs > LONGEST_REST_MS)
      this.cuts.push({ until: at, restMs, savedMs: (this.cuts.at(-1)?.savedMs ?? 0) + restMs - LONGEST_REST_MS });
    this.#began ??= at;
    this.#last = at;
  }

  /** How far in an event's time, or any time after the last event, lies. */
  elapsed(at: number): number {
    const counted = this.isRunning ? at : Math.min(at, this.#last + LONGEST_REST_MS);
    return counted - (this.#began ?? counted) - (this.cuts.findLast(({ until }) => until <= at)?.savedMs ?? 0);
  }
}
