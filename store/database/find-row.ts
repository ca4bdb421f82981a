import type { SQL } from 'drizzle-orm';
import { and } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import type { Reader } from '../store.ts';

/** The row that meets all the conditions, which must single one out. */
export async function findRow<Table extends PgTable>(
  db: Reader,
  table: Table,
  ...conditions: (SQL | undefined)[]
): Promise<Table['$inferSelect'] | undefined> {
  // Drizzle cannot work out the row of a table that is a type parameter.
  const query = db.select().from(table as PgTable);
  return (await query.where(and(...conditions)))[0];
}
