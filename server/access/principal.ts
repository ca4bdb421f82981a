import { USER } from '../../schema/agents/agent.ts';
import type { Route } from '../../schema/api/routes/route.ts';
import { ACCESS, type Access } from '../../schema/api/token.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { type Grant, nameOfPerson } from '../../schema/teams/person.ts';
import { reachesTeam, whereReached } from '../../store/people.ts';
import type { Database } from '../../store/store.ts';
import { findTeam, findTeamById, readTeam, type TeamFilter, whereTeamIs } from '../../store/teams/rows.ts';

/** Whoever a request's token stands for. */
export interface Principal {
  /** Null for the admin. */
  tokenId: number | null;
  /** Null reaches every team. */
  team: { id: string; name: string } | null;
  member: string | null;
  readOnly: boolean;
  /** Set for a person's token, which reaches only their own teams. */
  grant: Grant | null;
}

export const ADMIN: Principal = { tokenId: null, team: null, member: null, readOnly: false, grant: null };

export const isAdmin = ({ tokenId }: Principal): boolean => tokenId === null;

/** The name that its acts are recorded under. No member's name has a colon. */
export function actorName(principal: Principal): string {
  if (principal.grant) return nameOfPerson(principal.grant.person);
  return isAdmin(principal) ? USER : (principal.member ?? `token:${principal.tokenId}`);
}

export const forbidden = (detail: string): MusterError => new MusterError('forbidden', detail);

export interface Attempt {
  access: Access;
  writes: boolean;
  team?: string;
  agent?: string;
  /** Its route names no team, so `reachTeam` will not keep a person to their own. */
  spansTeams?: boolean;
}

export const attemptAt = ({ access, method, path }: Pick<Route, 'access' | 'method' | 'path'>): Attempt => ({
  access,
  writes: method !== 'GET',
  spansTeams: !path.includes('{team}'),
});

/** Decides from the path alone, so a refusal does not tell whether another team exists. */
export function authorize(principal: Principal, attempt: Attempt): void {
  const refusal = refusalOf(principal, attempt);
  if (refusal) throw forbidden(refusal);
}

export const isAuthorized = (principal: Principal, attempt: Attempt): boolean => refusalOf(principal, attempt) === null;

function refusalOf(principal: Principal, { access, writes, team, agent, spansTeams }: Attempt): string | null {
  if (principal.team && team !== undefined && team !== principal.team.name)
    return `This token reaches only team ${principal.team.name}.`;
  const passes: Record<Access, boolean> = {
    admin: isAdmin(principal),
    person: isAdmin(principal) || principal.grant !== null,
    installation: principal.team === null && principal.grant === null,
    team: principal.member === null,
    self: principal.member === null || principal.member === agent,
    member: true,
    any: true,
  };
  if (!passes[access]) return `This needs ${ACCESS[access]}.`;
  if (principal.grant && spansTeams && access !== 'person' && access !== 'any')
    return "A person's token reaches only their own teams.";
  return writes && principal.readOnly ? 'This token is read-only.' : null;
}

/** The team that an authorized request names. A token's is found by id: its name may have passed to another. */
export async function reachTeam(db: Database, principal: Principal, name: string): Promise<TeamRow> {
  const { team: own, grant } = principal;
  if (!own && !grant) return readTeam(db, name);
  const team = await (own ? findTeamById(db, own.id) : findTeam(db, name));
  if (team?.name !== name || (grant && !reachesTeam(grant, team)))
    throw new MusterError('team_not_found', `There is no team "${name}".`);
  return team;
}

/** For a list of teams. */
export async function whereReachedBy(db: Database, { team, grant }: Principal): Promise<TeamFilter> {
  if (grant) return whereReached(db, grant);
  return team ? whereTeamIs(team.id) : undefined;
}
