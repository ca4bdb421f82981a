// What a person must know about a team's checks before trusting its branch.
import { describeFlags } from '../../schema/teams/flag-text.ts';
import type { Merge } from '../../schema/teams/merge.ts';
import type { Team } from '../../schema/teams/team.ts';
import { oneLine } from '../terminal/output.ts';

export const howToSeeCheck = (team: string, id: string): string => `muster logs ${team} --check ${id}`;

export const BAD_BASE = { failed: 'verify fails on the base', could_not_run: 'the checks could not run on the base' };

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
