import { hash } from 'node:crypto';
import { and, desc, eq, gt, lte, sql } from 'drizzle-orm';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import type { Block, NumberedTurn, Preamble, Role, Turn } from '../../schema/models/transcript.ts';
import { type AgentRow, agents, events, preambles, transcriptEntries } from '../../schema/tables/index.ts';
import { type Database, only, type Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

export function appendEntry(tx: TeamTx, agent: AgentRow, role: Role, content: Block[]): void {
  const turnIndex = agent.turnIndex + (agent.lastRole === role ? 0 : 1);
  tx.updateAgent(agent, { turnIndex, entries: agent.entries + 1, lastRole: role });
  tx.insertLast(transcriptEntries, { agentId: agent.id, turnIndex, position: agent.entries, role, content });
}

/** Turns `after + 1` to `last`, counted from 1. */
export async function readTurns(db: Reader, agentId: number, after: number, last: number): Promise<Turn[]> {
  if (last <= after) return [];
  const { turnIndex, position } = transcriptEntries;
  const entries = await db
    .select()
    .from(transcriptEntries)
    .where(and(eq(transcriptEntries.agentId, agentId), gt(turnIndex, after), lte(turnIndex, last)))
    .orderBy(turnIndex, position);
  const turns: Turn[] = [];
  for (const [place, { role, content, turnIndex }] of entries.entries()) {
    if (turnIndex === entries[place - 1]?.turnIndex) turns.at(-1)?.content.push(...content);
    else turns.push({ role, content });
  }
  return turns;
}

/** A turn is replaced and never changed, since a request's bytes are kept for as long as its turns are the same. */
export function addToTurns(turns: Turn[], role: Role, content: Block[]): void {
  const last = turns.at(-1);
  if (last?.role === role) turns[turns.length - 1] = { role, content: [...last.content, ...content] };
  else turns.push({ role, content: [...content] });
}

export async function listTurns(db: Reader, agent: AgentRow, page: PageQuery): Promise<Page<NumberedTurn>> {
  const after = Number(page.cursor ?? 0);
  const last = Math.min(after + page.limit, agent.turnIndex);
  const turns = await readTurns(db, agent.id, after, last);
  const steps = await readStepsAfter(db, agent, after);
  return {
    data: turns.map((turn, offset) => {
      const index = after + offset + 1;
      return { index, steps: (turn.role === 'assistant' && steps.get(index)) || [], ...turn };
    }),
    nextCursor: last < agent.turnIndex ? String(last) : null,
  };
}

/**
 * Steps by their turn's index. Under every driver, a step is one `agent.turn` event. They are counted back from the
 * latest, so that following a long transcript reads only the end of the team's events.
 */
async function readStepsAfter(db: Reader, agent: AgentRow, after: number): Promise<Map<number, number[]>> {
  // A cast to JSON would refuse a NUL in the reply.
  const index = sql`substring(${events.data} from '"index":([0-9]+)')::numeric`.mapWith(Number);
  const isReply = and(eq(events.teamId, agent.teamId), eq(events.type, 'agent.turn'), eq(events.agent, agent.name));
  const [earlier] = await db
    .select({ seq: events.seq })
    .from(events)
    .where(and(isReply, lte(index, after)))
    .orderBy(desc(events.seq))
    .limit(1);
  // The count is read in the same statement, as the agent may have taken a step since its row was.
  const replies = await db
    .select({ index, taken: agents.turns })
    .from(events)
    .innerJoin(agents, eq(agents.id, agent.id))
    .where(and(isReply, gt(events.seq, earlier?.seq ?? 0)))
    .orderBy(events.seq);
  const steps = new Map<number, number[]>();
  for (const [place, { index, taken }] of replies.entries())
    steps.set(index, [...(steps.get(index) ?? []), taken - replies.length + place + 1]);
  return steps;
}

/** Agents of one type share a row. It is written outside their teams' transactions, which must not wait on it. */
export async function storePreamble(db: Database, content: Preamble): Promise<string> {
  const row = { hash: hash('sha256', JSON.stringify(content)), content };
  await db.insert(preambles).values(row).onConflictDoNothing();
  return row.hash;
}

export async function readPreamble(db: Reader, hash: string): Promise<Preamble> {
  return only(await db.select().from(preambles).where(eq(preambles.hash, hash))).content;
}

/** From now on its requests begin with this stored preamble. */
export function adoptPreamble(tx: TeamTx, agent: AgentRow, hash: string): void {
  tx.updateAgent(agent, { preamble: hash });
}
