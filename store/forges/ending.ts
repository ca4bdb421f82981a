// A team's pull request and its issue say how it ended by the time that it rests, as its branch is published by then.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { TeamRow } from '../../schema/tables/index.ts';
import type { ForgeState } from '../../schema/teams/pull-request.ts';
import { type DerivedStatus, RUNNING } from '../teams/status.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { redChecksOf } from '../views.ts';
import { requestLook } from './links.ts';

/** The team's status, were it not waiting for the forge to be told of it. */
export function standingOf({ status, reason, trouble, forge }: TeamRow): DerivedStatus {
  if (forge?.ending) return { status: forge.ending.status, reason: forge.ending.reason };
  return { status, reason: status === 'stopped' ? trouble : reason };
}

export function changeForgeState(tx: TeamTx, changes: Partial<ForgeState>): void {
  const before = tx.team.forge;
  const forge = before && { ...before, ...changes };
  if (!before || !forge || isDeepStrictEqual(forge, before)) return;
  const wasRed = redChecksOf(tx.team);
  tx.updateTeam({ forge });
  const { pullRequest, error } = forge;
  const redChecks = redChecksOf(tx.team);
  // A forge may word the same trouble differently each time.
  if (!isDeepStrictEqual([pullRequest, redChecks, !error], [before.pullRequest, wasRed, !before.error]))
    tx.emit('team.pull_request', { pullRequest, redChecks, forgeError: error });
}

/** The status to show, given the one that the team has reached. */
export async function holdUntilTold(tx: TeamTx, derived: DerivedStatus): Promise<DerivedStatus> {
  const { team } = tx;
  if (!team.forge) return derived;
  const { status, reason } = derived;
  if (status !== 'completed' && status !== 'stalled' && status !== 'failed') {
    changeForgeState(tx, { ending: null });
    if (status !== team.status && status !== 'running') await requestLook(tx);
    return derived;
  }
  const { ending } = team.forge;
  if (ending?.status !== status) {
    changeForgeState(tx, { ending: { status, reason, id: randomUUID(), isTried: false, error: null } });
    await requestLook(tx);
    return RUNNING;
  }
  changeForgeState(tx, { ending: { ...ending, reason } });
  return ending.isTried ? { ...derived, reason: [reason, ending.error].filter(Boolean).join(' ') || null } : RUNNING;
}

/** A server has looked at the forge. `endingId` is of the ending that the team had when it began to. */
export function recordLook(tx: TeamTx, endingId: string | undefined, error: string | null): void {
  const ending = tx.team.forge?.ending;
  changeForgeState(tx, { error });
  if (!ending || ending.id !== endingId) return;
  // An outage after the forge was told changes nothing about how the team ended.
  changeForgeState(tx, { ending: { ...ending, isTried: true, error: ending.isTried && error ? ending.error : error } });
}
