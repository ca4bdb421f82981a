import { agents } from '../../schema/tables/index.ts';
import { admitQueuedAgents } from '../agents/admission.ts';
import { selectAgents } from '../agents/rows.ts';
import { rouse } from '../agents/transitions.ts';
import { wakeFundable } from '../budget/funding.ts';
import { dispatchTasks } from '../tasks/dispatch.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { deriveStanding } from './status.ts';

/** Draws the consequences of a transaction's changes, and ends with the team's status. Cheap when there are none. */
export async function settle(tx: TeamTx): Promise<void> {
  const { stale } = tx;
  if (stale.budget) await wakeFundable(tx);
  stale.budget = false;
  if (!stale.held && !stale.dispatch && !stale.status) return;
  if (stale.held) await releaseHeld(tx);
  if (stale.dispatch) await dispatchTasks(tx);
  if (stale.status) {
    const { status, reason } = await deriveStanding(tx);
    await admitQueuedAgents(tx);
    if (status !== tx.team.status || reason !== tx.team.reason) {
      tx.updateTeam({ status, reason });
      tx.emit('team.status', { status, reason });
    }
  }
  stale.held = stale.dispatch = stale.status = false;
}

async function releaseHeld(tx: TeamTx): Promise<void> {
  const held = await selectAgents(tx, agents.held.getSQL());
  for (const agent of held) await rouse(tx, agent);
  tx.updateTeam({ mayHoldAgents: held.some((agent) => agent.held) });
}
