import { MusterError } from '../../schema/basics/errors.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

/** Something real has changed, so the guards against fruitless work start counting again. */
export function noteProgress(tx: TeamTx): void {
  tx.updateTeam({ progress: tx.team.progress + 1 });
}

/** Someone outside has acted. A failure counts as seen only if the team had already stalled and said so. */
export function noteOutsideInput(tx: TeamTx): void {
  noteProgress(tx);
  tx.updateTeam({ redHeads: 0 });
  if (tx.team.status === 'stalled') tx.updateTeam({ trouble: null });
}

/** The team's git refs no longer match its record. A server brings them up to date. */
export function markRefsOutdated(tx: TeamTx): void {
  tx.updateTeam({ revision: tx.team.revision + 1 });
  tx.signals.push(['servers', { type: 'publish', teamId: tx.team.id }]);
}

export function assertTeamLives({ team }: TeamTx): void {
  if (team.ended === 'stopped') throw new MusterError('team_ended', `Team ${team.name} was stopped, which is final.`);
  if (team.ended === 'failed') throw new MusterError('team_ended', `Team ${team.name} has failed. Resume it first.`);
}
