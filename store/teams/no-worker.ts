// A team that has work for a worker, and no worker, stays `running`: programs that wait for it should go on waiting
// through a restart. Only its reason says so.

import { and, eq, exists, gt, isNotNull, isNull, not, notExists, type SQL, sql } from 'drizzle-orm';
import { agents, merges, teams, workers } from '../../schema/tables/index.ts';
import { whereRunnable } from '../merges/queue.ts';
import type { Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { undismissIfNeeded } from './dismissal.ts';

export const NO_WORKER = {
  cluster: 'No worker is running, so nothing moves. Start one with "muster worker", and the team goes on by itself.',
  embedded:
    'No worker is running, so nothing moves. Run "muster serve" without --no-worker, and the team goes on by itself.',
};

/** A worker with no slots runs only merges. */
function whereWorkerIsMissing(db: Reader): SQL {
  const lacks = (kind?: SQL): SQL => notExists(db.select({ id: workers.id }).from(workers).where(kind));
  const queuedAgents = db
    .select({ id: agents.id })
    .from(agents)
    .where(and(eq(agents.teamId, teams.id), isNotNull(agents.job)));
  const queuedMerges = db
    .select({ id: merges.id })
    .from(merges)
    .where(and(eq(merges.teamId, teams.id), isNull(merges.finishedAt), whereRunnable));
  return sql`(${lacks(gt(workers.concurrency, 0))} and (${exists(queuedAgents)} or (${lacks()} and ${exists(queuedMerges)})))`;
}

const whereRunning = eq(teams.status, 'running');

export const whereNewlyWithoutWorker = (db: Reader): SQL | undefined =>
  and(whereRunning, isNull(teams.reason), whereWorkerIsMissing(db));

export const whereNoLongerWithoutWorker = (db: Reader): SQL | undefined =>
  and(whereRunning, isNotNull(teams.reason), not(whereWorkerIsMissing(db)));

/** The reason stays until it is taken back, or the team no longer runs. */
export async function setReasonWhileRunning(tx: TeamTx, reason: string | null): Promise<void> {
  if (tx.team.status !== 'running' || tx.team.reason === reason) return;
  tx.updateTeam({ reason });
  tx.emit('team.status', { status: 'running', reason });
  await undismissIfNeeded(tx);
}
