import { and, desc, eq, gte, lt } from 'drizzle-orm';
import { LEAD } from '../../schema/agents/agent.ts';
import type { EventData } from '../../schema/api/events.ts';
import { textOf } from '../../schema/models/transcript.ts';
import { events, type TeamRow } from '../../schema/tables/index.ts';
import { readAgent } from '../agents/rows.ts';
import { readTurns } from '../conversation/transcript.ts';
import type { Reader } from '../store.ts';
import { standingOf } from './ending.ts';

export interface Answer {
  text: string;
  /** When the team completed with it. */
  at: Date;
}

/** What the lead answered when the team first completed, from `since` on. The team's row has only the latest answer. */
export async function readFirstAnswer(db: Reader, team: TeamRow, since: Date): Promise<Answer | null> {
  if (team.result === null) return null;
  const ofTeam = eq(events.teamId, team.id);
  const statuses = await db
    .select()
    .from(events)
    .where(and(ofTeam, eq(events.type, 'team.status'), gte(events.at, since)))
    .orderBy(events.seq);
  const completion = statuses.find(({ data }) => (data as EventData<'team.status'>).status === 'completed');
  // That event waits until the forge has been told.
  if (!completion) return standingOf(team).status === 'completed' ? { text: team.result, at: team.updatedAt } : null;

  const [reply] = await db
    .select()
    .from(events)
    .where(and(ofTeam, eq(events.type, 'agent.turn'), eq(events.agent, LEAD), lt(events.seq, completion.seq)))
    .orderBy(desc(events.seq))
    .limit(1);
  if (!reply) return null;
  // The event's own text is clipped.
  const { index } = reply.data as EventData<'agent.turn'>;
  const [turn] = await readTurns(db, (await readAgent(db, team, LEAD)).id, index - 1, index);
  return turn?.role === 'assistant' ? { text: textOf(turn.content), at: completion.at } : null;
}
