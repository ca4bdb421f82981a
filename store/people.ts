// Which teams, schedules and triggers are a person's. They go by the address, and so outlast a token.
import { and, type Column, inArray, type SQL, sql } from 'drizzle-orm';
import { type TeamRow, type teamSchedules, teams, type triggers } from '../schema/tables/index.ts';
import { type Grant, keyOfPerson, type Person } from '../schema/teams/person.ts';
import { findRepo } from '../schema/teams/repo-names.ts';
import type { Reader } from './store.ts';

export const wherePerson = (column: Column, person: Person): SQL =>
  sql`lower(${column}::json ->> 'email') = ${keyOfPerson(person)}`;

export const isMadeBy = ({ createdBy }: { createdBy: Person | null }, person: Person): boolean =>
  createdBy !== null && keyOfPerson(createdBy) === keyOfPerson(person);

/** A token reaches its person's teams only on its own repositories. */
export const reachesTeam = ({ person, repos }: Grant, team: TeamRow): boolean =>
  isMadeBy(team, person) && findRepo(repos, team.source.location ?? '') !== undefined;

/** The same, as a condition. */
export async function whereReached(db: Reader, { person, repos }: Grant): Promise<SQL | undefined> {
  const isTheirs = wherePerson(teams.createdBy, person);
  const location = sql<string>`${teams.source}::json ->> 'location'`;
  const used = await db.select({ location }).from(teams).where(isTheirs).groupBy(location);
  const given = used.flatMap((row) => (findRepo(repos, row.location) ? [row.location] : []));
  return and(isTheirs, inArray(location, given));
}

/** The schedules or the triggers that a token reaches, as for teams. With no grant, all of them. */
export async function whereMakerReached(
  db: Reader,
  table: typeof teamSchedules | typeof triggers,
  grant: Grant | null,
): Promise<SQL | undefined> {
  if (!grant) return undefined;
  const { id, team, createdBy } = table;
  const theirs = await db.select({ id, team }).from(table).where(wherePerson(createdBy, grant.person));
  const reached = theirs.flatMap((row) => (findRepo(grant.repos, row.team.repo ?? '') ? [row.id] : []));
  return inArray(id, reached);
}
