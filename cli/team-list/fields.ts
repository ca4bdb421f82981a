// A team as one line of tab-separated fields. Programs read these by their place, so new ones go at the end.
import { firstLine } from '../../schema/basics/text.ts';
import { stateOfPullRequest } from '../../schema/teams/pull-request-text.ts';
import type { TeamSummary } from '../../schema/teams/summary.ts';
import { describeNeeds } from '../../schema/teams/summary-text.ts';
import type { Team } from '../../schema/teams/team.ts';
import { oneLine } from '../terminal/output.ts';

export type ListedTeam = Team & Pick<TeamSummary, 'state' | 'needs'>;

const GOAL_CHARS = 200;

export const starterOf = ({ createdBy, origin }: Pick<Team, 'createdBy' | 'origin'>): string =>
  oneLine(createdBy?.name ?? (origin ? `${origin.kind} ${origin.id}` : 'admin'));

export const goalOf = ({ goal }: Pick<Team, 'goal'>): string => oneLine(firstLine(goal ?? '', GOAL_CHARS));

export function fieldsOf(team: ListedTeam): unknown[] {
  const { name, status, costUsd, createdAt, reason, description, repo, pullRequest, needs, dismissedAt } = team;
  return [
    name,
    status,
    costUsd,
    createdAt,
    oneLine(reason ?? description ?? repo ?? ''),
    starterOf(team),
    goalOf(team),
    oneLine(pullRequest?.url ?? ''),
    pullRequest ? stateOfPullRequest(pullRequest) : '',
    dismissedAt ? '' : oneLine(describeNeeds(needs, (since) => since)?.words ?? ''),
  ];
}
