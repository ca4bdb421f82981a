import { and, gt, type SQL } from 'drizzle-orm';
import type { PgColumn, PgTable } from 'drizzle-orm/pg-core';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import type { Reader } from '../store.ts';

/** Reads one row more than asked for, which tells whether another page follows. */
export async function readPage<Row, Item>(
  { cursor, limit }: PageQuery,
  select: (after: number, limit: number) => Promise<Row[]>,
  positionOf: (row: Row) => number,
  view: (row: Row) => Item,
): Promise<Page<Item>> {
  const rows = await select(Number(cursor ?? 0), limit + 1);
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { data: rows.slice(0, limit).map(view), nextCursor: last ? String(positionOf(last)) : null };
}

/** A page of one table's rows, in the order of their ids. */
export function readPageById<Table extends PgTable & { id: PgColumn; $inferSelect: { id: number } }, Item>(
  db: Reader,
  table: Table,
  where: SQL | undefined,
  page: PageQuery,
  view: (row: Table['$inferSelect']) => Item,
): Promise<Page<Item>> {
  // Drizzle cannot work out the row of a table that is a type parameter.
  const select = async (after: number, limit: number): Promise<Table['$inferSelect'][]> =>
    (await db
      .select()
      .from(table as PgTable)
      .where(and(where, gt(table.id, after)))
      .orderBy(table.id)
      .limit(limit)) as Table['$inferSelect'][];
  return readPage(page, select, ({ id }) => id, view);
}

/** Pages a short list that is held whole. */
export function slicePage<Item>(items: readonly Item[], { cursor, limit }: PageQuery): Page<Item> {
  const end = Number(cursor ?? 0) + limit;
  return { data: items.slice(end - limit, end), nextCursor: end < items.length ? String(end) : null };
}
