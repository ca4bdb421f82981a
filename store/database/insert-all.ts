import type { PgInsertValue, PgTable } from 'drizzle-orm/pg-core';
import type { Database } from '../store.ts';

const ROWS_PER_INSERT = 100;

/** Any number of rows, where one statement takes at least one and only so many. */
export async function insertAll<Table extends PgTable>(
  db: Pick<Database, 'insert'>,
  table: Table,
  rows: PgInsertValue<Table>[],
): Promise<void> {
  for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
    await db.insert(table).values(rows.slice(start, start + ROWS_PER_INSERT));
  }
}
