// The body that a schedule or a trigger makes its teams from.
import { withoutCredentials } from '../../schema/basics/text.ts';
import type { TeamChanges } from '../../schema/teams/schedule.ts';
import { Team } from '../../schema/teams/team.ts';
import type { CreateTeam } from '../../schema/teams/team-settings.ts';

/** What a team itself shows, and its brief. Any other field may hold a secret. */
const READABLE = new Set([...Object.keys(Team.shape), 'includeDirty', 'prompt', 'leadType', 'outputSchema']);

/** The body, less its secrets. */
export function readableBodyOf(team: CreateTeam): Record<string, unknown> {
  const { env = {}, setupEnv = {}, mcpServers = {}, repo } = team;
  return {
    ...Object.fromEntries(Object.entries(team).filter(([field]) => READABLE.has(field))),
    repo: repo && withoutCredentials(repo),
    envNames: Object.keys(env),
    setupEnvNames: Object.keys(setupEnv),
    mcpServerNames: Object.keys(mcpServers),
  };
}

export function withChanges(team: CreateTeam, changes: TeamChanges = {}): CreateTeam {
  // The address was read back without its password, which sending it again must not remove.
  const isSameRepo = team.repo !== undefined && changes.repo === withoutCredentials(team.repo);
  const changed = { ...team, ...changes, ...(isSameRepo && { repo: team.repo }) };
  const isTakenOut = (field: string): boolean => changes[field as keyof TeamChanges] === null;
  return Object.fromEntries(Object.entries(changed).filter(([field]) => !isTakenOut(field)));
}
