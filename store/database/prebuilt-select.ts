import { type SQL, sql } from 'drizzle-orm';
import { type PgColumn, PgDialect, type PgTable, type PreparedQueryConfig } from 'drizzle-orm/pg-core';
import type { SelectResultFields } from 'drizzle-orm/query-builders/select.types';
import type { Reader } from '../store.ts';

const dialect = new PgDialect({ casing: 'snake_case' });

/**
 * Makes a function that selects these fields, given the rest of the statement from `where` on. Drizzle writes out
 * the list of columns anew for each query, which for a wide table costs more than running the query does.
 */
export function prebuiltSelect<Fields extends Record<string, PgColumn | SQL>>(
  fields: Fields,
  table: PgTable,
): (db: Reader, clauses: SQL) => Promise<SelectResultFields<Fields>[]> {
  const ordered = Object.entries(fields).map(([key, field]) => ({ path: [key], field }));
  const select = sql.raw(dialect.sqlToQuery(sql`select ${sql.join(Object.values(fields), sql`, `)} from ${table}`).sql);
  type Prepared = PreparedQueryConfig & { execute: SelectResultFields<Fields>[] };
  return (db, clauses) =>
    db._.session
      .prepareQuery<Prepared>(dialect.sqlToQuery(sql`${select} ${clauses}`), ordered, undefined, true)
      .execute();
}
