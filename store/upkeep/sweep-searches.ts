// What the sweep looks for.
import { and, eq, exists, isNotNull, isNull, lte, notInArray, or, type SQL, sql } from 'drizzle-orm';
import type { AnyPgColumn } from 'drizzle-orm/pg-core';
import { type AgentRow, agents, mailSchedules, merges, teams, workers } from '../../schema/tables/index.ts';
import { type Database, only } from '../store.ts';
import { whereSilent } from '../workers.ts';

interface Findings {
  silentWorkers: { id: string };
  orphanedAgents: { teamId: string; worker: string };
  orphanedQueues: { id: string; fence: number };
  dueTimers: { teamId: string };
  dueMail: { teamId: string };
  waitingAgents: Pick<AgentRow, 'id' | 'teamId' | 'job' | 'home' | 'pinned'>;
  waitingQueues: { id: string; mergeFence: number };
}

export interface Survey {
  /** The ids of the registered workers. */
  living: string[];
  find<Name extends keyof Findings>(name: Name): Promise<Findings[Name][]>;
}

type Searches = { [Name in keyof Findings]: { getSQL(): SQL; execute(): Promise<Findings[Name][]> } };

function searchesOf(db: Database): Searches {
  const namesDeadWorker = (column: AnyPgColumn): SQL | undefined =>
    and(isNotNull(column), notInArray(column, db.select({ id: workers.id }).from(workers)));
  return {
    silentWorkers: db.select({ id: workers.id }).from(workers).where(whereSilent),
    orphanedAgents: db
      .selectDistinct({ teamId: agents.teamId, worker: sql<string>`coalesce(${agents.worker}, ${agents.home})` })
      .from(agents)
      .where(or(namesDeadWorker(agents.worker), and(agents.pinned, namesDeadWorker(agents.home)))),
    orphanedQueues: db
      .select({ id: teams.id, fence: teams.mergeFence })
      .from(teams)
      .where(namesDeadWorker(teams.mergeWorker)),
    dueTimers: db
      .selectDistinct({ teamId: agents.teamId })
      .from(agents)
      .where(or(lte(agents.wakeAt, sql`now()`), lte(agents.shutdownAt, sql`now()`))),
    dueMail: db
      .selectDistinct({ teamId: mailSchedules.teamId })
      .from(mailSchedules)
      .where(lte(mailSchedules.nextAt, sql`now()`)),
    waitingAgents: db
      .select({ id: agents.id, teamId: agents.teamId, job: agents.job, home: agents.home, pinned: agents.pinned })
      .from(agents)
      .where(isNotNull(agents.job)),
    waitingQueues: db
      .selectDistinct({ id: teams.id, mergeFence: teams.mergeFence })
      .from(merges)
      .innerJoin(teams, eq(teams.id, merges.teamId))
      .where(
        and(isNull(merges.finishedAt), eq(merges.blocked, false), isNull(teams.mergeWorker), eq(teams.paused, false)),
      ),
  };
}

/** Most searches find nothing most of the time, so one statement asks which of them are worth running. */
export function surveyor(db: Database): () => Promise<Survey> {
  const searches = searchesOf(db);
  // With an offset Postgres plans each search as it would alone. Otherwise it expects an early hit, and scans the table.
  const hits = Object.entries(searches).map(
    ([name, search]) => sql`select ${name}::text where ${exists(sql`(${search.getSQL()} offset 0)`)}`,
  );
  const glance = db
    .select({
      living: sql<string[]>`array(${db.select({ id: sql`${workers.id}::text` }).from(workers)})`,
      fruitful: sql<string[]>`array(${sql.join(hits, sql` union all `)})`,
    })
    .from(sql`(select) as once`)
    .prepare('survey');
  return async () => {
    const { living, fruitful } = only(await glance.execute());
    return { living, find: async (name) => (fruitful.includes(name) ? searches[name].execute() : []) };
  };
}
