import { boolean, integer, text, uuid } from 'drizzle-orm/pg-core';
import { muster, time } from './columns.ts';

/** One row. Its id keeps the jobs and signals of installations that share a Redis apart. */
export const installation = muster.table('installation', { id: uuid().primaryKey() });

/** Everything that a worker holds is leased until `expiresAt`, so one heartbeat renews it all. */
export const workers = muster.table('workers', {
  id: uuid().primaryKey(),
  /** Release 0.1.0 does not notice an upgrade, but leaves this out, and so cannot register with a later database. */
  version: text().notNull(),
  host: text().notNull(),
  pid: integer().notNull(),
  concurrency: integer().notNull(),
  sandbox: boolean().notNull(),
  startedAt: time().notNull().defaultNow(),
  expiresAt: time().notNull(),
});
