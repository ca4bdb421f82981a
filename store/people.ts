// Which teams, schedules and triggers are a person's. They go by the address, and so outlast a token.
import { and, type Column, inArray, type SQL, sql } from 'drizzle-orm';
import { type TeamRow, teams } from '../schema/tables/index.ts';
import { type Grant, keyOfPerson, type Person } from '../schema/teams/person.ts';
import { findRepo } from '../schema/teams/repo-names.ts';
import type { Reader } from './store.ts';

/** With no person, every row. */
export const wherePerson = (column: Column, person: Person | undefined): SQL | undefined =>
  person && sql`lower(${column}::json ->> 'email') = ${keyOfPerson(person)}`;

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
