import { counted, listSome } from '../../schema/basics/text.ts';
import { describeFlags } from '../../schema/teams/flag-text.ts';
import type { Merge } from '../../schema/teams/merge.ts';
import type { TeamPullRequest } from '../../schema/teams/pull-request.ts';
import { stateOfPullRequest } from '../../schema/teams/pull-request-text.ts';
import type { Team } from '../../schema/teams/team.ts';
import { dollars } from '../terminal/format.ts';
import { oneLine } from '../terminal/output.ts';

/** A daemon that was started before an upgrade gives no `redChecks`. */
export function whereTheWorkIs({ head, base, branch, verified, pullRequest, redChecks = [] }: Team): string {
  if (head === base) return 'Nothing landed.';
  const where = `The work is on ${branch}${verified ? ', where verify passes' : ', not verified'}.`;
  if (!pullRequest) return where;
  const ci = redChecks.length > 0 ? [describeRedChecks(redChecks)] : [];
  return [where, describePullRequest(pullRequest), ...ci].join('\n');
}

export const describeRedChecks = (names: string[]): string => `CI fails on it: ${oneLine(listSome(names, 5))}`;

export const describePullRequest = (pull: TeamPullRequest): string =>
  `Pull request (${stateOfPullRequest(pull)}): ${oneLine(pull.url)}`;

/** Null unless it has landed work that was meant for the remote, or for a pull request, and is not there. */
export function undelivered({
  push,
  pushed,
  pullRequest,
  pullRequestOptions,
  branch,
  head,
  base,
}: Team): string | null {
  if (head === base) return null;
  if (push && !pushed) return `${branch} was not pushed.`;
  return pullRequestOptions && !pullRequest ? 'No pull request was opened.' : null;
}

export function summaryOf(team: Team): string {
  const { status, turns, costUsd } = team;
  return `${status[0]?.toUpperCase()}${status.slice(1)} after ${counted(turns, 'turn')}, for ${dollars(costUsd)}. ${whereTheWorkIs(team)}`;
}

export const howToSeeCheck = (team: string, id: string): string => `muster logs ${team} --check ${id}`;

export const BAD_BASE = { failed: 'verify fails on the base', could_not_run: 'the checks could not run on the base' };

/** What a person must know about a team's checks before trusting its branch. */
export function gateWarnings(team: Team, merges: Merge[]): string[] {
  const { name, baseCheck, baseCheckId, baseCheckReason, verified, reason } = team;
  const isBaseBad = (baseCheck === 'failed' || baseCheck === 'could_not_run') && !verified;
  const isInReason = baseCheckReason !== null && reason?.includes(baseCheckReason.replace(/[.:]$/, ''));
  const base = isBaseBad && !isInReason ? [`Note: ${BAD_BASE[baseCheck]}: ${baseCheckReason}`] : [];
  const flags = merges
    .filter(({ status }) => status === 'landed')
    .flatMap(({ commit, subject, flags }) =>
      describeFlags(flags).map((flag) => `Flagged: ${commit?.slice(0, 8)} "${subject}" ${flag}`),
    );
  const last = merges.findLast((merge) => merge.checkId !== null);
  const redCheck = last ? last.reason && last.checkId : isBaseBad && baseCheckId;
  const hint = redCheck && !verified ? [`The checks' whole output: ${howToSeeCheck(name, redCheck)}`] : [];
  return [...base, ...flags, ...hint].map(oneLine);
}
