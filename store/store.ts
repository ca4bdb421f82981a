import type { PgDatabase, PgQueryResultHKT } from 'drizzle-orm/pg-core';
import type { Logger } from 'pino';
import type { AgentDefinition } from '../schema/project/agent-types.ts';
import type { Bus } from './queue/bus.ts';
import type { JobQueue } from './queue/job-queue.ts';

/** A connection pool or an open transaction, on either driver. */
export type Database = PgDatabase<PgQueryResultHKT>;

export type Reader = Pick<Database, '_' | 'select' | 'selectDistinctOn' | '$count'>;

/** The open connections. Every operation is a function that takes this, or a `TeamTx`. */
export interface Store {
  mode: 'embedded' | 'cluster';
  db: Database;
  /** For heartbeats, which must get through when every pooled connection waits for a lock. */
  controlDb: Database;
  queue: JobQueue;
  bus: Bus;
  log: Logger;
  /** The agent types that this process's settings add to every team's. */
  installedTypes?: readonly AgentDefinition[];
  /** Fails while the queue in Redis does not work. Embedded mode has none. */
  checkRedis?(): Promise<void>;
  /** Fails while the embedded database has no room to write. */
  checkDisk?(): Promise<void>;
  /** Aborts when the process must end at once: the embedded database has crashed, or a newer Muster has upgraded. */
  broken: AbortSignal;
  /** Upkeep that this kind of database does not do by itself. Cheap to call often. */
  maintain(): Promise<void>;
  close(): Promise<void>;
}

/** A database alone, which opening has not upgraded. */
export interface Records extends Pick<Store, 'mode' | 'db' | 'close'> {
  /** Whether a server or worker uses it. An embedded one is held by this process alone. */
  hasDaemons?(tx: Database): Promise<boolean>;
}

/** For statements that are certain to return a row. */
export function only<T>([row]: T[]): T {
  if (row === undefined) throw new Error('A statement that always returns a row returned none');
  return row;
}
