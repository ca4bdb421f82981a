import { and, between, eq, gt, sql } from 'drizzle-orm';
import { EVENT_DATA, type TeamEvent } from '../../schema/api/events.ts';
import { withAddedFields } from '../../schema/stored.ts';
import { events, type TeamRow } from '../../schema/tables/index.ts';
import type { Reader } from '../store.ts';

type Team = Pick<TeamRow, 'id' | 'name'>;

/** As many of the next events as fit in `bytes`, and the one that goes past that. */
export async function readEventBatch(
  db: Reader,
  team: Team,
  after: number,
  most: { events: number; bytes: number },
): Promise<TeamEvent[]> {
  const size = sql`octet_length(${events.data})`;
  const next = await db
    .select({ bytesBefore: sql`sum(${size}) over (order by ${events.seq}) - ${size}`.mapWith(Number) })
    .from(events)
    .where(and(eq(events.teamId, team.id), between(events.seq, after + 1, after + most.events)));
  return readEvents(db, team, after, next.filter(({ bytesBefore }) => bytesBefore < most.bytes).length);
}

export async function readEvents(db: Reader, team: Team, after: number, limit: number): Promise<TeamEvent[]> {
  const rows = await db
    .select()
    .from(events)
    .where(and(eq(events.teamId, team.id), gt(events.seq, after)))
    .orderBy(events.seq)
    .limit(limit);
  return rows.map((row) => eventView({ ...row, data: withAddedFields(EVENT_DATA[row.type], row.data) }, team));
}

export const eventView = ({ seq, type, at, agent, data }: typeof events.$inferInsert, team: Team): TeamEvent =>
  ({ seq, type, at: at.toISOString(), team: team.name, agent: agent ?? undefined, data }) as TeamEvent;
