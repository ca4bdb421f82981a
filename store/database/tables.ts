import { is, type SQL } from 'drizzle-orm';
import { PgTable } from 'drizzle-orm/pg-core';
import * as schema from '../../schema/tables/index.ts';
import type { Database } from '../store.ts';

export function allTables(): PgTable[] {
  return Object.values<unknown>(schema).filter((exported) => is(exported, PgTable));
}

/** The rows of a statement that the query builder cannot express. The two drivers wrap them differently. */
export async function queryRows<Row>(db: Database, statement: SQL): Promise<Row[]> {
  const result = (await db.execute(statement)) as Row[] | { rows: Row[] };
  return Array.isArray(result) ? result : result.rows;
}
