import { and, eq, gt } from 'drizzle-orm';
import type { TeamEvent } from '../schema/events.ts';
import { events, type TeamRow } from '../schema/tables/index.ts';
import type { Database } from './store.ts';

export async function readEvents(
  db: Database,
  team: Pick<TeamRow, 'id' | 'name'>,
  after: number,
  limit: number,
): Promise<TeamEvent[]> {
  const rows = await db
    .select()
    .from(events)
    .where(and(eq(events.teamId, team.id), gt(events.seq, after)))
    .orderBy(events.seq)
    .limit(limit);
  return rows.map(
    ({ seq, type, at, agent, data }) =>
      ({ seq, type, at: at.toISOString(), team: team.name, agent: agent ?? undefined, data }) as TeamEvent,
  );
}
