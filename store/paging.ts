import type { Page, PageQuery } from '../schema/fields.ts';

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

/** Pages a short list that is held whole. */
export function slicePage<Item>(items: readonly Item[], { cursor, limit }: PageQuery): Page<Item> {
  const end = Number(cursor ?? 0) + limit;
  return { data: items.slice(end - limit, end), nextCursor: end < items.length ? String(end) : null };
}
