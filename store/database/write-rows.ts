// Every step of an agent waits for these writes. Drizzle's builder would add a tenth to its cost, so they are written
// here, from the same tables. Every value is a parameter.
import { getTableColumns, getTableName } from 'drizzle-orm';
import { toSnakeCase } from 'drizzle-orm/casing';
import type { PgTable } from 'drizzle-orm/pg-core';
import type { Database } from '../store.ts';

type Values = Record<string, unknown>;

/** Changes to the row with this id, or new rows that all name the same columns. */
export type Write = { table: PgTable } & ({ id: number | string; changes: Values } | { rows: Values[] });

/** In one statement, so none of them sees another. */
export async function writeRows(db: Database, writes: Write[]): Promise<void> {
  if (writes.length === 0) return;
  const params: unknown[] = [];
  const parts = writes.map((write, place) => `part${place} as (${statementOf(write, params)})`);
  const query = { sql: `with ${parts.join(', ')} select`, params };
  await db._.session.prepareQuery(query, undefined, undefined, false).execute();
}

function statementOf(write: Write, params: unknown[]): string {
  const columns = getTableColumns(write.table);
  const parameter = (key: string, value: unknown): string =>
    `$${params.push(value === null || value === undefined ? null : columns[key]?.mapToDriverValue(value))}`;
  const target = `muster."${getTableName(write.table)}"`;
  if ('rows' in write) {
    const keys = Object.keys(write.rows[0] ?? {});
    const tuples = write.rows.map((row) => `(${keys.map((key) => parameter(key, row[key])).join(', ')})`);
    return `insert into ${target} (${keys.map(columnName).join(', ')}) values ${tuples.join(', ')}`;
  }
  const assignments = Object.entries(write.changes)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${columnName(key)} = ${parameter(key, value)}`);
  return `update ${target} set ${assignments.join(', ')} where id = ${parameter('id', write.id)}`;
}

const columnName = (key: string): string => `"${toSnakeCase(key)}"`;
