import { USER } from '../../schema/agents/agent.ts';
import { ACCESS, type Access } from '../../schema/api/token.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import type { Database } from '../../store/store.ts';
import { findTeamById, readTeam } from '../../store/teams/rows.ts';

/** Whoever a request's token stands for. */
export interface Principal {
  /** Null for the admin. */
  tokenId: number | null;
  /** Null reaches every team. */
  team: { id: string; name: string } | null;
  member: string | null;
  readOnly: boolean;
}

export const ADMIN: Principal = { tokenId: null, team: null, member: null, readOnly: false };

export const isAdmin = ({ tokenId }: Principal): boolean => tokenId === null;

/** The name that its acts are recorded under. No member's name has a colon. */
export const actorName = (principal: Principal): string =>
  isAdmin(principal) ? USER : (principal.member ?? `token:${principal.tokenId}`);

export const forbidden = (detail: string): MusterError => new MusterError('forbidden', detail);

export interface Attempt {
  access: Access;
  writes: boolean;
  team?: string;
  agent?: string;
}

/** Decides from the path alone, so a refusal does not tell whether another team exists. */
export function authorize(principal: Principal, attempt: Attempt): void {
  const refusal = refusalOf(principal, attempt);
  if (refusal) throw forbidden(refusal);
}

export const isAuthorized = (principal: Principal, attempt: Attempt): boolean => refusalOf(principal, attempt) === null;

function refusalOf(principal: Principal, { access, writes, team, agent }: Attempt): string | null {
  if (principal.team && team !== undefined && team !== principal.team.name)
    return `This token reaches only team ${principal.team.name}.`;
  const passes: Record<Access, boolean> = {
    admin: isAdmin(principal),
    installation: principal.team === null,
    team: principal.member === null,
    self: principal.member === null || principal.member === agent,
    member: true,
  };
  if (!passes[access]) return `This needs ${ACCESS[access]}.`;
  return writes && principal.readOnly ? 'This token is read-only.' : null;
}

/** The team that an authorized request names. A token's is found by id: its name may have passed to another. */
export async function reachTeam(db: Database, principal: Principal, name: string): Promise<TeamRow> {
  if (!principal.team) return readTeam(db, name);
  const team = await findTeamById(db, principal.team.id);
  if (team?.name !== name) throw new MusterError('team_not_found', `There is no team "${name}".`);
  return team;
}
