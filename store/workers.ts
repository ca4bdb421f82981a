import { eq, gt, lt, type SQL, sql } from 'drizzle-orm';
import type { Worker } from '../schema/api/worker.ts';
import { agents, workers } from '../schema/tables/index.ts';
import { VERSION } from '../schema/version.ts';
import { assertNotUpgraded } from './connect/ledger.ts';
import type { Database, Reader, Store } from './store.ts';

export type WorkerIdentity = Pick<Worker, 'id' | 'host' | 'pid' | 'concurrency' | 'sandbox'>;

const leaseEnd = (leaseMs: number): SQL => sql`clock_timestamp() + make_interval(secs => ${leaseMs / 1000})`;

export async function registerWorker(store: Store, worker: WorkerIdentity, leaseMs: number): Promise<void> {
  await store.controlDb.transaction(async (tx) => {
    await tx
      .insert(workers)
      .values({ ...worker, version: VERSION, expiresAt: leaseEnd(leaseMs) })
      .onConflictDoNothing();
    // An upgrade that is under way holds up the insert, so by now it is in the ledger.
    await assertNotUpgraded(tx);
  });
}

/** False when the worker has been given up for dead, and with that everything that it held. */
export async function renewWorker(store: Store, id: string, leaseMs: number): Promise<boolean> {
  const renewed = await store.controlDb
    .update(workers)
    .set({ expiresAt: leaseEnd(leaseMs) })
    .where(eq(workers.id, id))
    .returning({ id: workers.id });
  return renewed.length > 0;
}

export async function retireWorker(store: Store, id: string): Promise<void> {
  await store.controlDb.delete(workers).where(eq(workers.id, id));
}

export const whereSilent = lt(workers.expiresAt, sql`clock_timestamp()`);

/** Deleting the row is what ends a lease, so a late heartbeat and the sweep cannot both win. */
export async function retireSilentWorkers(db: Database): Promise<void> {
  await db.delete(workers).where(whereSilent);
}

export async function isWorkerRegistered(db: Reader, id: string): Promise<boolean> {
  return (await db.$count(workers, eq(workers.id, id))) > 0;
}

export async function listWorkers(db: Reader): Promise<Worker[]> {
  const rows = await db
    .select({ worker: workers, running: db.$count(agents, eq(agents.worker, workers.id)) })
    .from(workers)
    .where(gt(workers.expiresAt, sql`clock_timestamp()`))
    .orderBy(workers.startedAt);
  return rows.map(({ worker, running }) => ({
    ...worker,
    running,
    startedAt: worker.startedAt.toISOString(),
    expiresAt: worker.expiresAt.toISOString(),
  }));
}

export async function registeredWorkerIds(db: Reader): Promise<string[]> {
  return (await db.select({ id: workers.id }).from(workers)).map((worker) => worker.id);
}
