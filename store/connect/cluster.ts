import { Queue, Worker } from 'bullmq';
import { drizzle } from 'drizzle-orm/postgres-js';
import { Redis, type RedisOptions } from 'ioredis';
import type { Logger } from 'pino';
import postgres from 'postgres';
import { describeError, IncompatibleData } from '../../schema/basics/errors.ts';
import { redisBus } from '../queue/bus.ts';
import { CONSUMER_OPTIONS, JobQueue, type QueueBackend } from '../queue/job-queue.ts';
import type { Records, Store } from '../store.ts';
import { assertNotUpgraded } from './ledger.ts';
import { migrate } from './migrate.ts';
import { preparing } from './prepared.ts';

export interface ClusterConfig {
  databaseUrl: string;
  redisUrl: string;
  leaseMs: number;
}

/** Postgres, and BullMQ on Redis, shared with any number of other processes. */
export async function openCluster(config: ClusterConfig, log: Logger): Promise<Store> {
  const pool = connectPostgres(config, 10, log);
  const db = drizzle(preparing(pool), { casing: 'snake_case' });
  const installationId = await migrate(db).catch(async (error: unknown) => {
    await pool.end({ timeout: 0 });
    if (error instanceof IncompatibleData) throw error;
    throw new Error(`Could not open the database at MUSTER_DATABASE_URL: ${describeError(error)}`);
  });
  const control = connectPostgres(config, 1, log);
  const controlDb = drizzle(preparing(control), { casing: 'snake_case' });
  const overtaken = new AbortController();

  const prefix = `muster:${installationId}`;
  const connections: Redis[] = [];
  const connectRedis = (options: RedisOptions): Redis => {
    const redis = new Redis(config.redisUrl, {
      retryStrategy: (attempt) => Math.min(attempt * 100, 1_000),
      ...options,
    });
    connections.push(redis.on('error', (err) => log.debug({ err }, 'a Redis connection failed')));
    return redis;
  };
  // Hints are dropped while Redis is away, and not piled up; listeners wait for it to come back.
  const sender = connectRedis({ maxRetriesPerRequest: 0 });
  const listen = (): Redis => connectRedis({ maxRetriesPerRequest: null });
  const checkRedis = watchRedis(sender, log);
  const queue = new JobQueue(queueBackend(sender, listen, prefix, log), log);

  return {
    mode: 'cluster',
    db,
    controlDb,
    queue,
    bus: redisBus(sender, listen(), prefix, log),
    log,
    checkRedis,
    broken: overtaken.signal,
    async maintain() {
      await endFrozenSessions(control, config.leaseMs);
      await assertNotUpgraded(controlDb).catch((error: unknown) => {
        if (!(error instanceof IncompatibleData)) throw error;
        overtaken.abort(error);
      });
    },
    async close() {
      await queue.close();
      for (const redis of connections) redis.disconnect();
      await Promise.all([pool.end({ timeout: 2 }), control.end({ timeout: 2 })]);
    },
  };
}

function connectPostgres({ databaseUrl }: ClusterConfig, max: number, log: Logger): postgres.Sql {
  return postgres(databaseUrl, {
    max,
    connect_timeout: 5,
    backoff: (attempt) => Math.min(attempt * 0.1, 1),
    connection: { application_name: 'muster' },
    onnotice: (notice) => log.debug({ notice }, 'Postgres sent a notice'),
  });
}

/**
 * A process that freezes inside a transaction would hold its team's lock for good. Postgres's own timeout misses
 * one that froze in the middle of sending a statement, so this goes by how long the session has been silent.
 */
async function endFrozenSessions(control: postgres.Sql, leaseMs: number): Promise<void> {
  await control`
    select pg_terminate_backend(pid) from pg_stat_activity
    where application_name = 'muster' and datname = current_database() and usename = current_user
      and xact_start is not null and wait_event = 'ClientRead'
      and state_change < clock_timestamp() - make_interval(secs => ${leaseMs / 1000})`;
}

/** Logs each outage once, and returns a check that fails during one. */
function watchRedis(redis: Redis, log: Logger): () => Promise<void> {
  let outage: Error | null = null;
  redis.on('error', (err) => {
    if (!outage) log.warn({ err }, 'Redis is unreachable; work goes on when it is back');
    outage = err;
  });
  redis.on('ready', () => {
    outage = null;
  });
  return async () => {
    if (redis.status !== 'ready') throw outage ?? new Error('not connected');
    await redis.ping();
  };
}

function queueBackend(sender: Redis, listen: () => Redis, prefix: string, log: Logger): QueueBackend {
  const onError = (err: Error): void => log.debug({ err }, 'the queue reported an error');
  return {
    producer: (name) =>
      new Queue(name, { connection: sender, prefix, skipWaitingForReady: true, skipVersionCheck: true }).on(
        'error',
        onError,
      ),
    consumer(name, concurrency, run) {
      const connection = listen();
      // A frozen worker can swallow the wake-up for a job, so the others look for themselves every `drainDelay` seconds.
      const worker = new Worker(name, run, { ...CONSUMER_OPTIONS, connection, prefix, concurrency, drainDelay: 2 });
      worker.on('error', onError);
      return { close: () => worker.close(true).finally(() => connection.disconnect()) };
    },
  };
}

/**
 * A cluster's database without its Redis. The session has a name of its own, since daemons end their own kind's
 * sessions when those idle in a transaction, as this one does while it waits for the disk.
 */
export async function openClusterRecords(databaseUrl: string): Promise<Records> {
  const pool = postgres(databaseUrl, {
    max: 1,
    connect_timeout: 5,
    connection: { application_name: 'muster-archive', client_min_messages: 'error' },
  });
  const db = drizzle(pool, { casing: 'snake_case' });
  const close = (): Promise<void> => pool.end({ timeout: 2 });
  await pool`select 1`.catch(async (error: unknown) => {
    await close();
    throw new Error(`Could not open the database at MUSTER_DATABASE_URL: ${describeError(error)}`);
  });
  return { mode: 'cluster', db, close };
}
