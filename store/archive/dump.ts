import { getTableName, sql } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import type { RowsRecord } from '../../schema/archive.ts';
import { installation, teams, workers } from '../../schema/tables/index.ts';
import { type Database, only } from '../store.ts';
import { allTables, queryRows } from '../tables.ts';

/** These describe running processes. A copy gets its own, so that it can share a Redis with the original. */
const LEFT_BEHIND: PgTable[] = [installation, workers];
const BATCH = { mostRows: 256, chars: 4_000_000 };

export interface Dump {
  migrations: number;
  teams: number;
  hubs: string[];
  rows: AsyncIterable<RowsRecord>;
}

/** Shows `read` the database as of one moment, whatever a running cluster writes meanwhile. */
export function dumpDatabase<T>(db: Database, read: (dump: Dump) => Promise<T>): Promise<T> {
  return db.transaction(
    async (tx) => {
      const ledger = await queryRows<{ count: number }>(tx, sql`select count(*)::int from muster.migrations`);
      const hubs = await tx.selectDistinct({ key: teams.hub }).from(teams).orderBy(teams.hub);
      return read({
        migrations: only(ledger).count,
        teams: await tx.$count(teams),
        hubs: hubs.map(({ key }) => key),
        rows: readTables(tx),
      });
    },
    { isolationLevel: 'repeatable read', accessMode: 'read only' },
  );
}

async function* readTables(tx: Database): AsyncGenerator<RowsRecord> {
  for (const table of allTables().filter((table) => !LEFT_BEHIND.includes(table))) {
    await tx.execute(
      sql`declare dump no scroll cursor for select row_to_json(whole)::text as json from ${table} whole`,
    );
    // A row is a few bytes or many megabytes, so each batch is sized by the one before.
    for (let wanted = 1; ; ) {
      const batch = await queryRows<{ json: string }>(tx, sql.raw(`fetch ${wanted} from dump`));
      if (batch.length === 0) break;
      const rows = batch.map(({ json }) => json);
      yield { type: 'rows', table: getTableName(table), rows };
      const largest = Math.max(...rows.map((row) => row.length));
      wanted = Math.min(wanted * 2, BATCH.mostRows, Math.ceil(BATCH.chars / largest));
    }
    await tx.execute(sql`close dump`);
  }
}
