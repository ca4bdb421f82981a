import { invalid } from '../../schema/basics/errors.ts';
import { OUT_OF_TIME } from '../../schema/teams/team.ts';
import type { TeamSettings } from '../../schema/teams/team-settings.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { stopTeam } from './control.ts';

/** For clocks that disagree. A time that is further back is a mistake, and a stop cannot be undone. */
const LEEWAY_MS = 60_000;

export const stopTimeOf = ({ deadline }: TeamSettings): Date | null => (deadline === null ? null : new Date(deadline));

export function assertDeadlineAhead(deadline: string | null | undefined, now: Date): void {
  if (deadline && Date.parse(deadline) < now.getTime() - LEEWAY_MS) throw invalid(`deadline: ${deadline} has passed.`);
}

export const isOverdue = ({ team, now }: TeamTx): boolean => team.stopAt !== null && team.stopAt <= now;

/** A team that has come to an end in time keeps that end, and a person who takes it up later is not cut off. */
export async function enforceDeadline(tx: TeamTx): Promise<void> {
  if (!isOverdue(tx)) return;
  const { status, settings, updatedAt } = tx.team;
  tx.updateTeam({ stopAt: null, updatedAt });
  if (status === 'idle' || status === 'running' || status === 'waiting')
    await stopTeam(tx, `${OUT_OF_TIME} Its deadline was ${settings.deadline}.`);
}
