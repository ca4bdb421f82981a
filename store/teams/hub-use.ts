import { and, eq, getTableColumns, gt, inArray, or, sql } from 'drizzle-orm';
import { events, teams } from '../../schema/tables/index.ts';
import { allTables, queryRows } from '../database/queries.ts';
import type { Database } from '../store.ts';

export async function teamIdsInHub(db: Database, hub: string): Promise<string[]> {
  return (await db.select({ id: teams.id }).from(teams).where(eq(teams.hub, hub))).map(({ id }) => id);
}

/** No team of the hub runs, or has changed in the last `quietMs`. */
export async function isHubQuiet(db: Database, hub: string, quietMs: number): Promise<boolean> {
  const isRecent = gt(teams.updatedAt, sql`now() - make_interval(secs => ${quietMs / 1000})`);
  return (await db.$count(teams, and(eq(teams.hub, hub), or(eq(teams.status, 'running'), isRecent)))) === 0;
}

/**
 * Whatever looks like a git object id in any row of the hub's teams. Looking everywhere keeps a little too much,
 * where a list of columns would lose work on the day that someone adds one. Events only repeat the past.
 */
export async function objectIdsInUse(db: Database, hub: string): Promise<string[]> {
  const ids = new Set<string>();
  for (const table of allTables().filter((table) => table !== events)) {
    const teamId = table === teams ? teams.id : getTableColumns(table).teamId;
    if (!teamId) continue;
    const found = await queryRows<{ id: string }>(
      db,
      sql`select distinct (regexp_matches(row(${table}.*)::text, '[0-9a-f]{40,64}', 'g'))[1] as id from ${table}
          where ${inArray(teamId, db.select({ id: teams.id }).from(teams).where(eq(teams.hub, hub)))}`,
    );
    for (const { id } of found) ids.add(id);
  }
  return [...ids];
}
