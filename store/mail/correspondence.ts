import { and, eq, gt, or } from 'drizzle-orm';
import type { Page, PageQuery } from '../../schema/fields.ts';
import type { Message } from '../../schema/message.ts';
import { type MessageRow, messages } from '../../schema/tables/index.ts';
import { readPage } from '../paging.ts';
import type { Database } from '../store.ts';
import { messageView } from '../views.ts';

/** The mail that one member has sent or been sent. */
export function listCorrespondence(
  db: Database,
  teamId: string,
  member: string,
  page: PageQuery,
): Promise<Page<Message>> {
  const isOwn = or(eq(messages.sender, member), eq(messages.recipient, member));
  const select = (after: number, limit: number): Promise<MessageRow[]> =>
    db
      .select()
      .from(messages)
      .where(and(eq(messages.teamId, teamId), isOwn, gt(messages.id, after)))
      .orderBy(messages.id)
      .limit(limit);
  return readPage(page, select, (message) => message.id, messageView);
}
