// For the page and the command line alike. It loads no schema, since the page's policy forbids the code that zod makes.

import type { Person } from '../teams/person.ts';
import { findRepo } from '../teams/repo-names.ts';
import type { TeamSummary } from '../teams/summary.ts';
import type { Token } from './token.ts';

export type UnattendedTeam = TeamSummary & { createdBy: Person };

/** The teams that can go on spending, although their person has no token left with which to manage them. */
export function unattendedTeams(teams: TeamSummary[], tokens: Token[]): UnattendedTeam[] {
  const canManage = (owner: Person, repo: string): boolean =>
    tokens.some(
      ({ person, repos, readOnly }) =>
        person && !readOnly && person.email.toLowerCase() === owner.email.toLowerCase() && findRepo(repos ?? [], repo),
    );
  return teams.filter(
    (team): team is UnattendedTeam =>
      team.createdBy !== null && canSpend(team) && !canManage(team.createdBy, team.repo ?? ''),
  );
}

/** A review of its pull request wakes a team that rests. */
function canSpend({ status, reason, pullRequest }: TeamSummary): boolean {
  if (status === 'stopped' || reason === 'paused') return false;
  return status === 'running' || status === 'waiting' || pullRequest?.state === 'open';
}
