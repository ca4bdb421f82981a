import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { describeError } from '../../schema/basics/errors.ts';

/** Resolves after `ms`, or as soon as `signal` aborts. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
}

export interface Chore {
  name: string;
  everyMs: number;
  work(): Promise<unknown>;
}

/** Does a chore now and then again and again, until `signal` aborts. An outage is logged once, not on every try. */
export async function repeat({ name, everyMs, work }: Chore, signal: AbortSignal, log: Logger): Promise<void> {
  let lastProblem: string | null = null;
  while (!signal.aborted) {
    try {
      await work();
      lastProblem = null;
    } catch (err) {
      if (describeError(err) !== lastProblem && !signal.aborted)
        log.warn({ err }, `${name} failed, and will be tried again`);
      lastProblem = describeError(err);
    }
    await pause(untilNextTick(everyMs), signal);
  }
}

/**
 * Chores keep to the ticks of one clock, since waking costs an idle process more than their work does. It is the
 * process's own, so that a cluster's members do not all ask at once. A tick that is very near is passed over.
 */
function untilNextTick(everyMs: number): number {
  const leftMs = everyMs - (performance.now() % everyMs);
  return leftMs < everyMs / 10 ? leftMs + everyMs : leftMs;
}
