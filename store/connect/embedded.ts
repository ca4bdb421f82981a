import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { runMigrations } from 'bullmq';
import { drizzle } from 'drizzle-orm/pglite';
import type { Logger } from 'pino';
import { describeError } from '../../schema/basics/errors.ts';
import { workers } from '../../schema/tables/index.ts';
import { localBus } from '../queue/bus.ts';
import { JobQueue } from '../queue/job-queue.ts';
import type { Records, Store } from '../store.ts';
import { lockDirectory } from './directory-lock.ts';
import { embeddedQueue } from './embedded-queue.ts';
import { assertRoom, GuardedPglite } from './guarded-pglite.ts';
import { migrate } from './migrate.ts';
import { PglitePool } from './pglite-pool.ts';

const VACUUM_EVERY_MS = 60_000;

/** PGlite with BullMQ on it, in a data directory that this process alone holds. */
export function openEmbedded(dataDir: string, log: Logger): Promise<Store> {
  return holding(dataDir, (pglite, close) => open(pglite, log, close));
}

export function openEmbeddedRecords(dataDir: string): Promise<Records> {
  return holding(dataDir, async (pglite, close) => ({
    mode: 'embedded',
    db: drizzle(pglite, { casing: 'snake_case' }),
    close,
  }));
}

/** The directory is held until `close` is called, or `use` fails. */
async function holding<T>(
  dataDir: string,
  use: (pglite: GuardedPglite, close: () => Promise<void>) => Promise<T>,
): Promise<T> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  const unlock = lockDirectory(dataDir);
  try {
    assertRoom(dataDir);
    const pglite = await openPglite(join(dataDir, 'db'));
    return await use(pglite, async () => {
      await pglite.close();
      unlock();
    });
  } catch (error) {
    unlock();
    throw error;
  }
}

/** A new database is made aside and renamed, since one that was killed while it was being made never opens. */
async function openPglite(directory: string): Promise<GuardedPglite> {
  if (!existsSync(directory)) {
    const draft = `${directory}.new`;
    await rm(draft, { recursive: true, force: true });
    await (await PGlite.create(draft)).close();
    await rename(draft, directory);
  }
  const pglite = new GuardedPglite(directory);
  await pglite.waitReady;
  return pglite;
}

function explained(panicked: AbortSignal): AbortSignal {
  const crash = new AbortController();
  panicked.addEventListener('abort', () => {
    const advice = 'Nothing that was acknowledged is lost; start Muster again.';
    crash.abort(new Error(`The embedded database crashed: ${describeError(panicked.reason)}. ${advice}`));
  });
  return crash.signal;
}

async function open(pglite: GuardedPglite, log: Logger, close: () => Promise<void>): Promise<Store> {
  const db = drizzle(pglite, { casing: 'snake_case' });
  const pool = new PglitePool(pglite).setMaxListeners(0);
  await migrate(db);
  await runMigrations(pool);
  await pglite.exec('set search_path to bullmq, public');
  // Whoever held the directory before is dead, so its leases need not run out.
  await db.delete(workers);

  const queue = new JobQueue(embeddedQueue(pool, log), log);
  let vacuumedAt = Date.now();
  return {
    mode: 'embedded',
    db,
    controlDb: db,
    queue,
    bus: localBus(),
    log,
    broken: explained(pglite.panicked),
    checkDisk: async () => pglite.assertRoom(),
    // PGlite has no background processes: without this, dead rows and the write-ahead log grow for ever.
    async maintain() {
      if (Date.now() - vacuumedAt < VACUUM_EVERY_MS) return;
      pglite.assertRoom();
      vacuumedAt = Date.now();
      await vacuumWhereNeeded(pglite);
      await pglite.exec('checkpoint');
    },
    async close() {
      await queue.close();
      await close();
    },
  };
}

/** Much the rule of Postgres's own autovacuum: a tenth of a table has changed, or its rows are due to be frozen. */
const TABLES_IN_NEED = `
  select relid::regclass::text as name from pg_stat_all_tables join pg_class on pg_class.oid = relid
  where greatest(n_dead_tup, n_mod_since_analyze) > 50 + reltuples / 10 or age(relfrozenxid) > 200000000`;

/** Vacuuming every table would stop the process for half a second, even when nothing has changed. */
async function vacuumWhereNeeded(pglite: PGlite): Promise<void> {
  await pglite.exec('select pg_stat_force_next_flush()');
  const { rows } = await pglite.query<{ name: string }>(TABLES_IN_NEED);
  for (const { name } of rows) await pglite.exec(`vacuum analyze ${name}`);
}
