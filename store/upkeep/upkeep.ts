import { forgetOldBaseVerdicts } from '../checks/base-verdicts.ts';
import type { Store } from '../store.ts';
import { forgetOldKeys } from '../transaction/idempotency.ts';
import { repeat } from './repeat.ts';
import { sweeper } from './sweep.ts';

/** The chores that every process does, until `signal` aborts. A dead worker is noticed within a fifth of a lease. */
export async function keepUp(store: Store, leaseMs: number, signal: AbortSignal): Promise<void> {
  const everyMs = Math.min(leaseMs / 5, 1_000);
  const forget = (): Promise<unknown> => Promise.all([forgetOldKeys(store.db), forgetOldBaseVerdicts(store.db)]);
  await Promise.all([
    repeat({ name: 'the sweep', everyMs, work: sweeper(store, leaseMs) }, signal, store.log),
    repeat(
      { name: 'database upkeep', everyMs: Math.min(leaseMs / 5, 5_000), work: () => store.maintain() },
      signal,
      store.log,
    ),
    repeat({ name: 'forgetting old keys and verdicts', everyMs: 3_600_000, work: forget }, signal, store.log),
  ]);
}
