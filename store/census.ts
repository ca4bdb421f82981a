import { count, eq, ne } from 'drizzle-orm';
import { agents, teams } from '../schema/tables/index.ts';
import type { Database } from './store.ts';

export type StatusCounts = { status: string; count: number }[];

export function countTeamsByStatus(db: Database): Promise<StatusCounts> {
  return db.select({ status: teams.status, count: count() }).from(teams).groupBy(teams.status);
}

/** Of the agents that Muster runs. */
export function countAgentsByStatus(db: Database): Promise<StatusCounts> {
  return db
    .select({ status: agents.status, count: count() })
    .from(agents)
    .where(ne(agents.role, 'external'))
    .groupBy(agents.status);
}

export function countMembers(db: Database, teamId: string): Promise<number> {
  return db.$count(agents, eq(agents.teamId, teamId));
}
