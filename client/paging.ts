import type { Operation, ResponseOf } from '../schema/api/routes/index.ts';
import type { Page } from '../schema/basics/fields.ts';

export type ListOperation = { [Op in Operation]: ResponseOf<Op> extends Page<unknown> ? Op : never }[Operation];
export type ItemOf<Op extends ListOperation> = ResponseOf<Op> extends Page<infer Item> ? Item : never;

/** A page is asked for only once the one before it has been consumed. */
export async function* itemsOf<Item>(
  readPage: (cursor: string | undefined) => Promise<Page<Item>>,
  start?: string,
): AsyncGenerator<Item, void> {
  for (let cursor: string | null | undefined = start; cursor !== null; ) {
    const page: Page<Item> = await readPage(cursor);
    yield* page.data;
    cursor = page.nextCursor;
  }
}
