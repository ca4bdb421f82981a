import { eq } from 'drizzle-orm';
import { MusterError } from '../../schema/basics/errors.ts';
import { type AgentRow, agents, type TeamRow } from '../../schema/tables/index.ts';
import type { AgentJob } from '../queue/job-queue.ts';
import type { Database, Store } from '../store.ts';
import { isHalted } from '../teams/halt.ts';
import { settle } from '../teams/settle.ts';
import { announce, inTeam, inTeamPatiently } from '../transaction/in-team.ts';
import { NeedsLock, type TeamTx } from '../transaction/team-tx.ts';
import { isWorkerRegistered } from '../workers.ts';
import { agentJob } from './admission.ts';
import { selectAgents } from './rows.ts';
import { setStatus } from './transitions.ts';

export interface Lease {
  teamId: string;
  agentId: number;
  fence: number;
}

/** The work now belongs to someone else, or to no one. Its former holder must simply let go. */
export class LeaseLost extends Error {
  constructor() {
    super('The lease is no longer held');
  }
}

export function rethrowDeletedAsLost(error: unknown): never {
  throw error instanceof MusterError && error.code === 'team_not_found' ? new LeaseLost() : error;
}

/** Null when the job is out of date, or the agent is not this worker's to run. */
export function acquireAgent(
  store: Store,
  job: AgentJob,
  worker: string,
): Promise<{ agent: AgentRow; team: TeamRow } | null> {
  return inTeam(store, job.teamId, async (tx) => {
    const [agent] = await selectAgents(tx, eq(agents.id, job.agentId));
    // A copy of an earlier job would let the agent jump the queue, or be taken from the worker that has its files.
    if (!agent || agent.job === null || !job.id.startsWith(agentJob(agent).id)) return null;
    if (agent.pinned && agent.home !== worker) return null;
    if (isHalted(tx.team)) {
      tx.updateAgent(agent, { job: null });
      return null;
    }
    if (!(await isWorkerRegistered(tx.db, worker))) return null;
    setStatus(tx, agent, 'running');
    const isUpToDate = agent.base.commit === tx.team.head.commit && agent.refresh === 'try';
    tx.updateAgent(agent, { worker, ...(isUpToDate && { refresh: null }) });
    // It counted as busy, and against `maxAgents`, while it was queued.
    tx.stale.status = false;
    return { agent, team: tx.team };
  });
}

/** Every write of a running agent goes through here, so a worker that froze and woke up can change nothing. */
export function underLease<T>(
  store: Store,
  lease: Lease,
  work: (tx: TeamTx, agent: AgentRow) => Promise<T> | T,
): Promise<T> {
  return inTeamPatiently(store, lease.teamId, async (tx) => {
    const agent = store.recent.agentIn(tx, lease.agentId) ?? (await selectAgents(tx, eq(agents.id, lease.agentId)))[0];
    if (!agent || agent.fence !== lease.fence) throw new LeaseLost();
    return work(tx, agent);
  }).catch(rethrowDeletedAsLost);
}

/**
 * The same in one statement, where `work` makes no query: it runs on the rows as this process last committed them, and
 * its changes are written only if the team is still at their version. In any other case it runs again, under the lock,
 * so it must change nothing but `tx`. Work that changes nothing may see the rows, and the lease, as of a moment ago.
 */
export function underLeaseQuickly<T>(
  store: Store,
  lease: Lease,
  work: (tx: TeamTx, agent: AgentRow) => Promise<T> | T,
): Promise<T> {
  return store.recent.inTurn(lease.teamId, async () => {
    const known = store.recent.begin(lease.teamId, lease.agentId);
    if (known?.agent.fence !== lease.fence) return underLease(store, lease, work);
    const { quickCommits } = known.agent;
    const outcome = await commitUnlocked(store, known, work).catch((error: unknown) => ({ error }));
    if (outcome && 'value' in outcome) return outcome.value;
    // An error that out-of-date rows did not cause comes up again here.
    return underLease(store, lease, (tx, agent) => {
      const hasGoneThrough = outcome && !(outcome.error instanceof NeedsLock) && agent.quickCommits !== quickCommits;
      if (hasGoneThrough) throw outcome.error;
      return work(tx, agent);
    });
  });
}

/** Null when the team has moved on, and nothing was written. */
async function commitUnlocked<T>(
  store: Store,
  { tx, agent }: { tx: TeamTx; agent: AgentRow },
  work: (tx: TeamTx, agent: AgentRow) => Promise<T> | T,
): Promise<{ value: T } | null> {
  const value = await work(tx, agent);
  await settle(tx);
  // Work that only looked counts as a part of the commit just before it.
  if (!tx.hasEffects && store.recent.isFresh(tx)) return { value };
  if (tx.hasChanges) tx.updateAgent(agent, { quickCommits: agent.quickCommits + 1 });
  const endedAt = await tx.flush(store.db);
  if (!endedAt) return null;
  announce(store, tx, endedAt);
  return { value };
}

export function leasesOf(db: Database, worker: string): Promise<Lease[]> {
  return db
    .select({ teamId: agents.teamId, agentId: agents.id, fence: agents.fence })
    .from(agents)
    .where(eq(agents.worker, worker));
}
