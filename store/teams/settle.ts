import { admitQueuedAgents } from '../agents/admission.ts';
import { wakeFundable } from '../budget/funding.ts';
import { releaseHeld } from '../guards/wake-ups.ts';
import { dispatchTasks } from '../tasks/dispatch.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { deriveStatus } from './status.ts';

/** Draws the consequences of a transaction's changes, and ends with the team's status. Cheap when there are none. */
export function settle(tx: TeamTx): Promise<void> {
  return tx.settleWith({ budget: wakeFundable, held: releaseHeld, tasks: dispatchTasks, status: updateStatus });
}

async function updateStatus(tx: TeamTx): Promise<void> {
  const { status, reason } = await deriveStatus(tx);
  await admitQueuedAgents(tx);
  if (status === tx.team.status && reason === tx.team.reason) return;
  tx.updateTeam({ status, reason });
  tx.emit('team.status', { status, reason });
}
