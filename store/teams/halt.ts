import type { TeamRow } from '../../schema/tables/index.ts';
import type { CheckSummary } from '../../schema/teams/check.ts';

/** The base check that did not pass, for as long as nothing has passed since. */
export function badBaseOf({ baseCheck, wasGreen }: Pick<TeamRow, 'baseCheck' | 'wasGreen'>): CheckSummary | null {
  return baseCheck?.last && baseCheck.last.outcome !== 'passed' && !wasGreen ? baseCheck.last : null;
}

export const isStoppedByBase = (team: Pick<TeamRow, 'settings' | 'baseCheck' | 'wasGreen'>): boolean =>
  team.settings.onRedBase === 'stop' && badBaseOf(team) !== null;

/** Its agents finish the step that they are in, and take no other. */
export const isHalted = (team: TeamRow): boolean => team.paused || isStoppedByBase(team);
