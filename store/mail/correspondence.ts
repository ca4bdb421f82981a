import { and, eq, or } from 'drizzle-orm';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { messages } from '../../schema/tables/index.ts';
import type { Message } from '../../schema/teams/message.ts';
import { readPageById } from '../database/paging.ts';
import type { Reader } from '../store.ts';
import { messageView } from '../views.ts';

/** The mail that one member has sent or been sent. */
export function listCorrespondence(
  db: Reader,
  teamId: string,
  member: string,
  page: PageQuery,
): Promise<Page<Message>> {
  const isOwn = or(eq(messages.sender, member), eq(messages.recipient, member));
  return readPageById(db, messages, and(eq(messages.teamId, teamId), isOwn), page, messageView);
}
