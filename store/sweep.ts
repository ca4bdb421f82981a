import { and, eq, isNotNull, isNull, lte, notInArray, or, type SQL, sql } from 'drizzle-orm';
import type { AnyPgColumn } from 'drizzle-orm/pg-core';
import { MusterError } from '../schema/errors.ts';
import { agents, merges, teams, workers } from '../schema/tables/index.ts';
import { agentJob } from './agents/admission.ts';
import { recoverFromWorkerLoss } from './agents/recovery.ts';
import { fireTimers } from './agents/timers.ts';
import { mergeJob, releaseMergeQueue } from './merges/lease.ts';
import { isOutage } from './outage.ts';
import { fireMailSchedules, teamsWithDueSchedules } from './schedules/mail.ts';
import type { Database, Store } from './store.ts';
import type { TeamTx } from './team-tx.ts';
import { addJobs, inTeam } from './transaction.ts';
import { registeredWorkerIds, retireSilentWorkers } from './workers.ts';

/** The longest that a process waits between two attempts to reach the database. */
const RECONNECT_MS = 1_000;

/** A chore that repairs what crashes leave behind: leases of dead workers, missed timers and lost jobs. Any process may run it. */
export function sweeper(store: Store, leaseMs: number): () => Promise<void> {
  let known: string[] | null = null;
  let graceEndsAt = 0;
  return async () => {
    try {
      // The embedded worker lives as long as this process does, even through a laptop's sleep.
      if (store.mode === 'cluster' && performance.now() >= graceEndsAt) await retireSilentWorkers(store.db);
      const living = await registeredWorkerIds(store.db);
      await reclaimLeases(store);
      await fireDueTimers(store);
      await restoreJobs(store, known?.some((id) => !living.includes(id)) ?? true);
      known = living;
    } catch (error) {
      // While the database is away no worker can renew its lease, so their silence says nothing about them.
      if (isOutage(error)) graceEndsAt = performance.now() + leaseMs + RECONNECT_MS;
      throw error;
    }
  };
}

const namesDeadWorker = (db: Database, column: AnyPgColumn): SQL | undefined =>
  and(isNotNull(column), notInArray(column, db.select({ id: workers.id }).from(workers)));

async function reclaimLeases(store: Store): Promise<void> {
  const { db } = store;
  const holders = await db
    .selectDistinct({ teamId: agents.teamId, worker: sql<string>`coalesce(${agents.worker}, ${agents.home})` })
    .from(agents)
    .where(or(namesDeadWorker(db, agents.worker), and(agents.pinned, namesDeadWorker(db, agents.home))));
  for (const { teamId, worker } of holders) await repair(store, teamId, (tx) => recoverFromWorkerLoss(tx, worker));

  const queues = await db
    .select({ id: teams.id, fence: teams.mergeFence })
    .from(teams)
    .where(namesDeadWorker(db, teams.mergeWorker));
  for (const { id, fence } of queues) {
    await repair(store, id, (tx) => (tx.team.mergeFence === fence ? releaseMergeQueue(tx) : undefined));
  }
}

async function fireDueTimers(store: Store): Promise<void> {
  const due = await store.db
    .selectDistinct({ teamId: agents.teamId })
    .from(agents)
    .where(or(lte(agents.wakeAt, sql`now()`), lte(agents.shutdownAt, sql`now()`)));
  for (const { teamId } of due) await repair(store, teamId, fireTimers);
  for (const { teamId } of await teamsWithDueSchedules(store.db)) await repair(store, teamId, fireMailSchedules);
}

/** A worker that left may have taken a job and never begun it. Its id stays in use for a while, so `anew` changes it. */
async function restoreJobs(store: Store, anew: boolean): Promise<void> {
  const waitingAgents = await store.db
    .select({ id: agents.id, teamId: agents.teamId, job: agents.job, home: agents.home, pinned: agents.pinned })
    .from(agents)
    .where(isNotNull(agents.job));
  const waitingQueues = await store.db
    .selectDistinct({ id: teams.id, mergeFence: teams.mergeFence })
    .from(merges)
    .innerJoin(teams, eq(teams.id, merges.teamId))
    .where(and(isNull(merges.finishedAt), isNull(teams.mergeWorker), eq(teams.paused, false)));
  const jobs = [...waitingAgents.map(agentJob), ...waitingQueues.map(mergeJob)];
  addJobs(store, anew ? jobs.map((job) => ({ ...job, id: `${job.id}-${Date.now()}` })) : jobs);
}

/** One team's trouble must not keep the sweep from the others. */
async function repair(store: Store, teamId: string, work: (tx: TeamTx) => Promise<void> | undefined): Promise<void> {
  try {
    await inTeam(store, teamId, work);
  } catch (err) {
    if (err instanceof MusterError && err.code === 'team_not_found') return;
    store.log.warn({ err, teamId }, 'the sweep could not repair a team, and will try again');
  }
}
