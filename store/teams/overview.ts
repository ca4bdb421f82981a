// The latest of a team's lists, for a reader who wants to know how things stand rather than to page through them.

import { and, desc, eq, ne } from 'drizzle-orm';
import { type Agent, USER } from '../../schema/agents/agent.ts';
import { agents, merges, type TeamRow } from '../../schema/tables/index.ts';
import type { Merge } from '../../schema/teams/merge.ts';
import { whereActive } from '../agents/rows.ts';
import { whereShown } from '../merges/queue.ts';
import type { Reader } from '../store.ts';
import { agentView, mergeView } from '../views.ts';

/** Those at work, then the newest, in the order in which they joined. */
export async function mostRelevantMembers(db: Reader, team: TeamRow, limit: number): Promise<Agent[]> {
  const rows = await db
    .select()
    .from(agents)
    .where(and(eq(agents.teamId, team.id), ne(agents.name, USER)))
    .orderBy(desc(whereActive), desc(agents.id))
    .limit(limit);
  return rows.sort((one, other) => one.id - other.id).map((agent) => agentView(agent, team));
}

export async function latestMerges(db: Reader, teamId: string, limit: number, agent?: string): Promise<Merge[]> {
  const rows = await db
    .select()
    .from(merges)
    .where(and(eq(merges.teamId, teamId), whereShown, agent ? eq(merges.agent, agent) : undefined))
    .orderBy(desc(merges.id))
    .limit(limit);
  return rows.reverse().map(mergeView);
}
