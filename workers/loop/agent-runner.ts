import pLimit, { type LimitFunction } from 'p-limit';
import { hasEnded } from '../../schema/agents/agent.ts';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import { doAgentsWaitForSlots } from '../../store/agents/admission.ts';
import {
  acquireAgent,
  type Lease,
  LeaseLost,
  leasesOf,
  rethrowDeletedAsLost,
  underLease,
} from '../../store/agents/lease.ts';
import { recordFault } from '../../store/agents/recovery.ts';
import { enqueue } from '../../store/agents/transitions.ts';
import type { AgentJob } from '../../store/queue/job-queue.ts';
import { withAnySignal } from '../../workspace/async/any-signal.ts';
import type { Driver } from '../drivers/driver.ts';
import { DRIVERS } from '../drivers/index.ts';
import { Permissions } from '../permissions/permissions.ts';
import { AgentRun, ignoreLostLease } from '../run/agent-run.ts';
import { RunTrace } from '../run/tracing.ts';
import type { WorkerContext } from '../worker-context.ts';
import { AgentWorktree, worktreeKey } from '../worktrees/agent-worktree.ts';
import { faultOf } from '../worktrees/faults.ts';
import { runAgent } from './loop.ts';

/** When every slot is taken and others wait for one, an agent gives its own up after this long, at its next commit. */
const FAIR_SHARE_MS = 3_000;

interface Active {
  fence: number;
  stopper: AbortController;
  done: Promise<void>;
}

/** Turns jobs into runs: hands out the worker's slots, and sees that every lease it takes is given back. */
export class AgentRunner {
  readonly #worker: WorkerContext;
  readonly #slots: LimitFunction;
  readonly #active = new Map<number, Active>();
  readonly #acquiring = new Set<AgentJob>();
  #areOthersWaiting = false;

  constructor(worker: WorkerContext, concurrency: number) {
    this.#worker = worker;
    this.#slots = pLimit(concurrency);
  }

  get hasFreeSlot(): boolean {
    return this.#slots.activeCount < this.#slots.concurrency;
  }

  run(job: AgentJob): Promise<void> {
    return this.#slots(() => this.#acquireAndRun(job)).catch(ignoreLostLease);
  }

  async #acquireAndRun(job: AgentJob): Promise<void> {
    const { store, id, draining } = this.#worker;
    if (draining.aborted) return;
    this.#acquiring.add(job);
    const held = await acquireAgent(store, job, id)
      .catch(rethrowDeletedAsLost)
      .finally(() => this.#acquiring.delete(job));
    if (!held) return;

    // The agent's previous run may still be tidying its worktree.
    const previous = this.#active.get(job.agentId);
    previous?.stopper.abort(new LeaseLost());
    const stopper = new AbortController();
    const done = Promise.allSettled([previous?.done]).then(() => this.#hold(held.agent, held.team, stopper.signal));
    const active = { fence: held.agent.fence, stopper, done };
    this.#active.set(job.agentId, active);
    await done.finally(() => this.#active.get(job.agentId) === active && this.#active.delete(job.agentId));
  }

  async #hold(agent: AgentRow, team: TeamRow, stopped: AbortSignal): Promise<void> {
    const { store, layout, model, draining, ended } = this.#worker;
    await withAnySignal([stopped, ended], async (signal) => {
      const run = new AgentRun(store, { agent, team }, new RunTrace(agent, team, model), signal);
      const files = new AgentWorktree(run, this.#worker);
      try {
        const driver = await this.#drive(run, files).finally(() => run.trace.end(run.holdsLease ? null : run.agent));
        const mayReturn = run.agent.status !== 'completed' && !hasEnded(run.agent);
        if (mayReturn) driver.suspend?.();
        await files.release(mayReturn);
      } catch (err) {
        const wasTakenAway = err instanceof LeaseLost || stopped.aborted;
        if (!wasTakenAway && !draining.aborted)
          store.log.warn({ err, team: team.name, agent: agent.name }, 'a run broke off');
        const fault = faultOf(err, layout);
        await files.abandon();
        if (wasTakenAway) return;
        await run.commit(({ tx, agent }) => (draining.aborted ? enqueue(tx, agent) : recordFault(tx, agent, fault)));
      }
    });
  }

  async #drive(run: AgentRun, files: AgentWorktree): Promise<Driver> {
    const startedAt = Date.now();
    const mustGiveWay = (): boolean =>
      this.#worker.draining.aborted ||
      (this.#areOthersWaiting && !this.hasFreeSlot && Date.now() - startedAt > FAIR_SHARE_MS);
    const startDriver = DRIVERS[run.agent.driver];
    const driver = await startDriver({ run, files, permissions: new Permissions(run, files) }, this.#worker);
    await runAgent(run, files, driver, mustGiveWay);
    return driver;
  }

  /** The agent has been stopped: drops its model call and kills its commands. */
  async revoke(agentId: number): Promise<void> {
    const active = this.#active.get(agentId);
    active?.stopper.abort(new LeaseLost());
    await Promise.all([this.#worker.background.stop(agentId), this.#worker.heldPrompts.end(agentId)]);
    if (!active) await this.#worker.worktrees.discard(worktreeKey(agentId));
  }

  /** Mends any disagreement with the database, such as a lost signal or a failed commit leaves. */
  async reconcile(): Promise<void> {
    const { store, id } = this.#worker;
    this.#areOthersWaiting = !this.hasFreeSlot && (await doAgentsWaitForSlots(store.db));
    const before = [...this.#active];
    const leases = await leasesOf(store.db, id);
    const fences = new Map(leases.map(({ agentId, fence }) => [agentId, fence]));
    for (const [agentId, { fence, stopper }] of before)
      if (fences.get(agentId) !== fence) stopper.abort(new LeaseLost());
    for (const lease of leases.filter((lease) => this.#isAbandoned(lease))) {
      await underLease(store, lease, enqueue).catch(ignoreLostLease);
    }
  }

  #isAbandoned({ agentId }: Lease): boolean {
    return !this.#active.has(agentId) && ![...this.#acquiring].some((job) => job.agentId === agentId);
  }
}
