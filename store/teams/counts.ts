import { count, eq } from 'drizzle-orm';
import { addSpending, NO_SPENDING, type Spending } from '../../schema/basics/usage.ts';
import { agents, merges, teams } from '../../schema/tables/index.ts';
import { whereRole } from '../agents/rows.ts';
import { whereShown } from '../merges/queue.ts';
import type { Reader } from '../store.ts';

export type StatusCounts = { status: string; count: number }[];

export function countTeamsByStatus(db: Reader): Promise<StatusCounts> {
  return db.select({ status: teams.status, count: count() }).from(teams).groupBy(teams.status);
}

/** Of the agents that Muster runs. */
export function countAgentsByStatus(db: Reader): Promise<StatusCounts> {
  return db
    .select({ status: agents.status, count: count() })
    .from(agents)
    .where(whereRole({ isExternal: false }))
    .groupBy(agents.status);
}

export function countMergesByStatus(db: Reader): Promise<StatusCounts> {
  return db.select({ status: merges.status, count: count() }).from(merges).where(whereShown).groupBy(merges.status);
}

export async function sumSpendingByModel(db: Reader): Promise<Map<string, Spending>> {
  const sums = new Map<string, Spending>();
  for (const { spending } of await db.select({ spending: teams.spending }).from(teams)) {
    for (const [model, spent] of Object.entries(spending))
      sums.set(model, addSpending(sums.get(model) ?? NO_SPENDING, spent));
  }
  return sums;
}

export function countMembers(db: Reader, teamId: string): Promise<number> {
  return db.$count(agents, eq(agents.teamId, teamId));
}
