import { eq } from 'drizzle-orm';
import { MusterError } from '../../schema/basics/errors.ts';
import { type AgentRow, agents, type TeamRow } from '../../schema/tables/index.ts';
import type { AgentJob } from '../queue/job-queue.ts';
import type { Reader, Store } from '../store.ts';
import { pauseIfUnconfined } from '../teams/confinement.ts';
import { enforceDeadline } from '../teams/deadline.ts';
import { isHalted } from '../teams/halt.ts';
import { inTeam, inTeamPatiently } from '../transaction/in-team.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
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
    // After an outage a job may come before the sweep does.
    await enforceDeadline(tx);
    const [agent] = await selectAgents(tx, eq(agents.id, job.agentId));
    // A copy of an earlier job would let the agent jump the queue, or be taken from the worker that has its files.
    if (!agent || agent.job === null || !job.id.startsWith(agentJob(agent).id)) return null;
    if (agent.pinned && agent.home !== worker) return null;
    await pauseIfUnconfined(tx, worker);
    if (isHalted(tx.team)) {
      tx.updateAgent(agent, { job: null });
      return null;
    }
    if (!(await isWorkerRegistered(tx.db, worker))) return null;
    setStatus(tx, agent, 'running');
    const isUpToDate = agent.base.commit === tx.team.head.commit && agent.refresh === 'try' && !tx.team.hasMends;
    tx.updateAgent(agent, { worker, ...(isUpToDate && { refresh: null }) });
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
    const [agent] = await selectAgents(tx, eq(agents.id, lease.agentId));
    if (!agent || agent.fence !== lease.fence) throw new LeaseLost();
    return work(tx, agent);
  }).catch(rethrowDeletedAsLost);
}

export function leasesOf(db: Reader, worker: string): Promise<Lease[]> {
  return db
    .select({ teamId: agents.teamId, agentId: agents.id, fence: agents.fence })
    .from(agents)
    .where(eq(agents.worker, worker));
}
