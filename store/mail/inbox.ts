import { and, eq, inArray, isNull, or, type SQL } from 'drizzle-orm';
import { hasEnded } from '../../schema/agents/agent.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { clip } from '../../schema/basics/text.ts';
import type { MessageRow } from '../../schema/tables/index.ts';
import { type AgentRow, messages } from '../../schema/tables/index.ts';
import { type Message, SendableType } from '../../schema/teams/message.ts';
import { findAgent } from '../agents/rows.ts';
import { readPageById } from '../database/paging.ts';
import type { Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { messageView } from '../views.ts';
import { addToInbox } from './add-to-inbox.ts';

const addressedTo = (agent: AgentRow): SQL | undefined =>
  and(eq(messages.teamId, agent.teamId), eq(messages.recipient, agent.name));
const unreadBy = (agent: AgentRow): SQL | undefined =>
  and(addressedTo(agent), isNull(messages.deliveredAt), isNull(messages.returnedAt));
const inOrder = (mail: MessageRow[]): MessageRow[] => mail.sort((a, b) => a.id - b.id);

export async function hasUnreadMail(tx: TeamTx, agent: AgentRow): Promise<boolean> {
  if (!agent.mayHaveMail) return false;
  return (await tx.db.select({ id: messages.id }).from(messages).where(unreadBy(agent)).limit(1)).length > 0;
}

export async function peekAtMail(tx: TeamTx, agent: AgentRow): Promise<MessageRow[]> {
  if (!agent.mayHaveMail) return [];
  return tx.db.select().from(messages).where(unreadBy(agent)).orderBy(messages.id);
}

/** Marks unread mail as delivered, all of it or what `which` selects, and returns it in order. */
export async function takeMail(tx: TeamTx, agent: AgentRow, which?: SQL): Promise<MessageRow[]> {
  if (!agent.mayHaveMail) return [];
  if (!which) tx.updateAgent(agent, { mayHaveMail: false });
  const mail = inOrder(
    await tx
      .update(messages)
      .set({ deliveredAt: tx.now })
      .where(and(unreadBy(agent), which))
      .returning(),
  );
  for (const { id, sender } of mail)
    tx.emit('message.delivered', { id: String(id), from: sender, to: agent.name }, agent.name);
  return mail;
}

/** Acknowledging a message twice is harmless. Returns how many were new. */
export async function acknowledgeMail(tx: TeamTx, agent: AgentRow, ids: string[]): Promise<number> {
  if (!roleOf(agent).isExternal) {
    throw new MusterError(
      'wrong_recipient',
      `Muster runs ${agent.name} and delivers its mail; only an external member acknowledges.`,
    );
  }
  const chosen = inArray(messages.id, ids.map(Number));
  const known = await tx.db
    .select({ id: messages.id })
    .from(messages)
    .where(and(addressedTo(agent), chosen));
  const knownIds = new Set(known.map(({ id }) => id));
  const stranger = ids.find((id) => !knownIds.has(Number(id)));
  if (stranger) throw new MusterError('not_found', `${agent.name} has no message ${stranger}.`);
  return (await takeMail(tx, agent, chosen)).length;
}

/** What an ended agent had not read goes back to each sender. */
export function returnUnreadMail(tx: TeamTx, agent: AgentRow): Promise<void> {
  return sendBack(tx, agent, `${agent.name} ${agent.status} before it read this`);
}

export function refuseMail(tx: TeamTx, agent: AgentRow, id: number, why: string): Promise<void> {
  return sendBack(tx, agent, clip(why, LIMITS.lineChars), eq(messages.id, id));
}

async function sendBack(tx: TeamTx, agent: AgentRow, summary: string, which?: SQL): Promise<void> {
  const unread = await tx
    .update(messages)
    .set({ returnedAt: tx.now })
    .where(and(unreadBy(agent), which))
    .returning();
  for (const message of inOrder(unread)) {
    const sender = SendableType.safeParse(message.type).success ? await findAgent(tx, message.sender) : undefined;
    // A child that has completed would be woken with no parent left to work for.
    if (!sender || hasEnded(sender) || (sender.status === 'completed' && sender.parent === agent.name)) continue;
    await addToInbox(tx, sender, { type: 'undeliverable', sender: agent.name, summary, content: message.content });
  }
}

export function listInbox(db: Reader, agent: AgentRow, page: PageQuery): Promise<Page<Message>> {
  return readPageById(db, messages, unreadBy(agent), page, messageView);
}

/** All of a team's, or those that one member has sent or been sent. */
export function listMessages(
  db: Reader,
  teamId: string,
  page: PageQuery,
  member: string | null = null,
): Promise<Page<Message>> {
  const isOwn = member === null ? undefined : or(eq(messages.sender, member), eq(messages.recipient, member));
  return readPageById(db, messages, and(eq(messages.teamId, teamId), isOwn), page, messageView);
}

/**
 * Idle notices that one teammate sent in a row are read as one, in the place of the last. It keeps each different
 * answer, since a later "nothing more to do" must not hide an earlier report.
 */
export function mergeIdleNotices(mail: MessageRow[]): MessageRow[] {
  const merged = new Set<MessageRow>();
  const runs = new Map<string, { notice: MessageRow; answers: Set<string> }>();
  for (const message of mail) {
    if (message.type !== 'idle_notification') {
      runs.delete(message.sender);
      merged.add(message);
      continue;
    }
    const run = runs.get(message.sender);
    const answers = run?.answers ?? new Set<string>();
    answers.delete(message.content);
    answers.add(message.content);
    if (run) merged.delete(run.notice);
    const notice = { ...message, content: [...answers].join('\n\n') };
    runs.set(message.sender, { notice, answers });
    merged.add(notice);
  }
  return [...merged];
}
