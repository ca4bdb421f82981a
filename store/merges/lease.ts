import { and, eq, inArray, sql } from 'drizzle-orm';
import type { MergeRow } from '../../schema/tables/index.ts';
import { merges, type TeamRow, teams } from '../../schema/tables/index.ts';
import type { JobOf } from '../queue/job-queue.ts';
import type { Reader } from '../store.ts';
import { pauseIfUnconfined } from '../teams/confinement.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { isWorkerRegistered } from '../workers.ts';

export interface MergeLease {
  teamId: string;
  fence: number;
}

export function mergeJob({ id, mergeFence }: Pick<TeamRow, 'id' | 'mergeFence'>): JobOf<'merge'> {
  return { kind: 'merge', id: `merge-${id}-${mergeFence}`, teamId: id };
}

export function requestMergeJob(tx: TeamTx): void {
  if (tx.team.mergeWorker === null) tx.jobs.push(mergeJob(tx.team));
}

/** One worker at a time runs a team's merge queue. */
export async function acquireMergeQueue(tx: TeamTx, worker: string): Promise<MergeLease | null> {
  await pauseIfUnconfined(tx, worker);
  if (tx.team.mergeWorker !== null || tx.team.paused || !(await isWorkerRegistered(tx.db, worker))) return null;
  tx.updateTeam({ mergeWorker: worker, mergeFence: tx.team.mergeFence + 1 });
  return { teamId: tx.team.id, fence: tx.team.mergeFence };
}

/** If merges are still open, the sweep finds the queue a new holder. */
export function releaseMergeQueue(tx: TeamTx): undefined {
  tx.updateTeam({ mergeWorker: null, mergeFence: tx.team.mergeFence + 1 });
}

export function mergeLeasesOf(db: Reader, worker: string): Promise<MergeLease[]> {
  return db.select({ teamId: teams.id, fence: teams.mergeFence }).from(teams).where(eq(teams.mergeWorker, worker));
}

/** Takes back the attempt that was counted when these merges began. They may be another worker's by now. */
export async function refundAttempts(tx: TeamTx, batch: MergeRow[]): Promise<void> {
  const ids = batch.map(({ id }) => id);
  await tx
    .update(merges)
    .set({ attempts: sql`greatest(${merges.attempts} - 1, 0)` })
    .where(and(eq(merges.teamId, tx.team.id), inArray(merges.id, ids)));
}
