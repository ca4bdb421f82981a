import { and, eq, inArray, isNotNull, isNull, or } from 'drizzle-orm';
import { agents, commands } from '../../schema/tables/index.ts';
import type { StalledOn, TeamStatus } from '../../schema/teams/team.ts';
import { admitQueuedAgents } from '../agents/admission.ts';
import { selectAgents } from '../agents/rows.ts';
import { wakeFundable } from '../budget/funding.ts';
import { wakeLeadIfAlone } from '../commands/lingering.ts';
import { holdUntilTold } from '../forges/ending.ts';
import { releaseHeld } from '../guards/wake-ups.ts';
import { settleMends } from '../mends/lifecycle.ts';
import { settlePlaces } from '../merges/places.ts';
import { openMerges, whereRunnable } from '../merges/queue.ts';
import { dispatchTasks } from '../tasks/dispatch.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { statusOnBadBase, statusWhenHeld, statusWhenQuiet, timerAhead } from './completion.ts';
import { undismissIfNeeded } from './dismissal.ts';
import { isStoppedByBase } from './halt.ts';

export interface DerivedStatus {
  status: TeamStatus;
  reason: string | null;
  stalledOn?: StalledOn;
}

export const RUNNING: DerivedStatus = { status: 'running', reason: null };

async function deriveStatus(tx: TeamTx): Promise<DerivedStatus> {
  const { team } = tx;
  if (team.paused) return { status: 'waiting', reason: 'paused' };
  if (!team.ended && !team.hasWork) return (await timerAhead(tx)) ?? { status: 'idle', reason: null };
  if (!team.ended && (await isBusy(tx))) return RUNNING;
  // A team's branch is in the user's repository by the time it rests. Only a stop does not wait for that.
  if (team.revision !== team.publishedRevision && team.ended !== 'stopped') return RUNNING;

  const derived = team.ended ? RUNNING : (statusOnBadBase(team) ?? (await statusWhenQuiet(tx)));
  // The last push can itself end the team, when the lead is out of tries.
  return team.ended ? { status: team.ended, reason: team.trouble } : derived;
}

function withPublishError({ team }: TeamTx, derived: DerivedStatus): DerivedStatus {
  if (!team.publishError || derived.status === 'running' || derived.status === 'waiting') return derived;
  return { ...derived, reason: [derived.reason, team.publishError].filter(Boolean).join(' ') };
}

/** Something will happen without anyone's help. */
async function isBusy(tx: TeamTx): Promise<boolean> {
  if (isStoppedByBase(tx.team)) return (await openMerges(tx, whereRunnable)).length > 0;
  for (const { status, outage } of tx.agents.values())
    if ((status === 'queued' || status === 'running') && !outage) return true;
  const willAct = or(
    inArray(agents.status, ['queued', 'running']),
    isNotNull(agents.wakeAt),
    isNotNull(agents.shutdownAt),
  );
  if ((await selectAgents(tx, and(willAct, isNull(agents.outage)), 1)).length > 0) return true;
  if ((await openMerges(tx, whereRunnable)).length > 0) return true;
  if ((await tx.db.$count(commands, and(eq(commands.teamId, tx.team.id), commands.running))) === 0) return false;
  // A background command may be a server that never ends, so it must not hide what the team waits for.
  return (await wakeLeadIfAlone(tx)) || (await statusWhenHeld(tx))?.status !== 'waiting';
}

/** Draws the consequences of a transaction's changes, and ends with the team's status. Cheap when there are none. */
export function settle(tx: TeamTx): Promise<void> {
  return tx.settleWith({
    budget: wakeFundable,
    held: releaseHeld,
    mends: settleMends,
    tasks: dispatchTasks,
    places: settlePlaces,
    status: async () => {
      await updateStatus(tx);
      await undismissIfNeeded(tx);
    },
  });
}

async function updateStatus(tx: TeamTx): Promise<void> {
  const { status, reason, stalledOn = null } = withPublishError(tx, await holdUntilTold(tx, await deriveStatus(tx)));
  await admitQueuedAgents(tx);
  // Only the sweep gives a running team a reason, or takes it back.
  if (status === tx.team.status && (reason === tx.team.reason || status === 'running')) return;
  tx.updateTeam({ status, reason, stalledOn });
  tx.emit('team.status', { status, reason });
}
