import { sql } from 'drizzle-orm';
import { describeError } from '../../schema/basics/errors.ts';
import type { Store } from '../store.ts';

const CHECK_TIMEOUT_MS = 2_000;

/** For each dependency, `ok` or what is wrong with it. */
export async function checkDependencies(store: Store): Promise<Record<string, string>> {
  const [database, redis, disk] = await Promise.all([
    verdictOf(store.db.execute(sql`select 1`)),
    store.checkRedis && verdictOf(store.checkRedis()),
    store.checkDisk && verdictOf(store.checkDisk()),
  ]);
  return { database, ...(redis && { redis }), ...(disk && { disk }) };
}

function verdictOf(check: Promise<unknown>): Promise<string> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, CHECK_TIMEOUT_MS, `no answer in ${CHECK_TIMEOUT_MS} ms`);
    check
      .then(() => 'ok', describeError)
      .then(resolve)
      .finally(() => clearTimeout(timer));
  });
}
