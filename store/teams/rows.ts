import { and, eq, getTableColumns, gt, type SQL, sql } from 'drizzle-orm';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { includedFiles, type TeamRow, teams } from '../../schema/tables/index.ts';
import type { IncludedFile } from '../../schema/teams/files.ts';
import type { Team } from '../../schema/teams/team.ts';
import { readPage } from '../database/paging.ts';
import { prebuiltSelect } from '../database/prebuilt-select.ts';
import type { Reader } from '../store.ts';
import { teamView } from '../views.ts';

const selectRows = prebuiltSelect(getTableColumns(teams), teams);

export async function findTeam(db: Reader, name: string): Promise<TeamRow | undefined> {
  return (await selectRows(db, sql`where ${eq(teams.name, name)}`))[0];
}

export async function readTeam(db: Reader, name: string): Promise<TeamRow> {
  const team = await findTeam(db, name);
  if (!team) throw new MusterError('team_not_found', `There is no team "${name}".`);
  return team;
}

export async function findTeamById(db: Reader, id: string): Promise<TeamRow | undefined> {
  return (await selectRows(db, sql`where ${eq(teams.id, id)}`))[0];
}

export async function readTeamById(db: Reader, id: string): Promise<TeamRow> {
  const team = await findTeamById(db, id);
  if (!team) throw new MusterError('team_not_found', 'The team has been deleted.');
  return team;
}

/** Undefined lets every team through. */
export type TeamFilter = SQL | undefined;

export const whereTeamIs = (id: string): SQL => eq(teams.id, id);

export function listTeams(db: Reader, page: PageQuery, where: TeamFilter): Promise<Page<Team>> {
  const select = (after: number, limit: number): Promise<TeamRow[]> =>
    db
      .select()
      .from(teams)
      .where(and(gt(teams.position, after), where))
      .orderBy(teams.position)
      .limit(limit);
  return readPage(page, select, (team) => team.position, teamView);
}

export async function isHubInUse(db: Reader, hub: string): Promise<boolean> {
  return (await db.$count(teams, eq(teams.hub, hub))) > 0;
}

export function readIncludedFiles(db: Reader, teamId: string): Promise<IncludedFile[]> {
  return db.select().from(includedFiles).where(eq(includedFiles.teamId, teamId));
}
