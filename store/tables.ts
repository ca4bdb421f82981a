import { is, type SQL } from 'drizzle-orm';
import { getTableConfig, PgTable } from 'drizzle-orm/pg-core';
import * as schema from '../schema/tables/index.ts';
import type { Database } from './store.ts';

/** Every table of the schema, each after those that it refers to. */
export function allTables(): PgTable[] {
  const [seen, ordered] = [new Set<PgTable>(), [] as PgTable[]];
  const visit = (table: PgTable): void => {
    if (seen.has(table)) return;
    seen.add(table);
    for (const key of getTableConfig(table).foreignKeys) visit(key.reference().foreignTable);
    ordered.push(table);
  };
  for (const exported of Object.values(schema)) if (is(exported, PgTable)) visit(exported);
  return ordered;
}

/** The rows of a statement that the query builder cannot express. The two drivers wrap them differently. */
export async function queryRows<Row>(db: Database, statement: SQL): Promise<Row[]> {
  const result = (await db.execute(statement)) as Row[] | { rows: Row[] };
  return Array.isArray(result) ? result : result.rows;
}
