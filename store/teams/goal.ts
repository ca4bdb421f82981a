import { clip } from '../../schema/basics/text.ts';
import { GOAL_CHARS } from '../../schema/teams/team.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

export const goalFrom = (text: string): string => clip(text.trim(), GOAL_CHARS);

/** A team that was made with no goal takes the first work that a client gives it for one. */
export function noteFirstWork(tx: TeamTx, text: string): void {
  if (tx.team.goal === null) tx.updateTeam({ goal: goalFrom(text) });
}
