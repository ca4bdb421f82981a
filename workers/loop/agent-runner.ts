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
import { AgentRun, leaseOf } from '../run/agent-run.ts';
import type { Life } from '../worker-context.ts';
import { worktreeKey } from '../worktrees/agent-worktree.ts';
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
  readonly #life: Life;
  readonly #slots: LimitFunction;
  readonly #active = new Map<number, Active>();
  readonly #acquiring = new Set<AgentJob>();
  #areOthersWaiting = false;

  constructor(life: Life, concurrency: number) {
    this.#life = life;
    this.#slots = pLimit(concurrency);
  }

  get hasFreeSlot(): boolean {
    return this.#slots.activeCount < this.#slots.concurrency;
  }

  run(job: AgentJob): Promise<void> {
    return this.#slots(() => this.#acquireAndRun(job)).catch(ignoreLostLease);
  }

  async #acquireAndRun(job: AgentJob): Promise<void> {
    const { store, id, draining } = this.#life;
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
    const { store, layout, worktrees, snapshots, draining, ended } = this.#life;
    const key = worktreeKey(agent.id);
    const startedAt = Date.now();
    const mustGiveWay = (): boolean =>
      draining.aborted || (this.#areOthersWaiting && !this.hasFreeSlot && Date.now() - startedAt > FAIR_SHARE_MS);
    try {
      const run = await withAnySignal([stopped, ended], async (signal) => {
        const run = await AgentRun.load(this.#life, agent, team, signal);
        await runAgent(run, mustGiveWay).finally(() => run.trace.end(run.holdsLease ? null : run.agent));
        return run;
      });
      const isOver = run.agent.status === 'completed' || hasEnded(run.agent);
      if (!isOver) this.#life.resting.keep(run.agent, run.conversation);
      await snapshots.leave(agent.id, !isOver);
      if (isOver) await worktrees.discard(key);
      else if (!run.agent.pinned) worktrees.release(key);
    } catch (err) {
      const wasTakenAway = err instanceof LeaseLost || stopped.aborted;
      if (!wasTakenAway && !draining.aborted)
        store.log.warn({ err, team: team.name, agent: agent.name }, 'a run broke off');
      const fault = faultOf(err, layout);
      // Nothing is known of the worktree's state, so the next run builds a new one.
      await this.#life.background.stop(agent.id);
      await snapshots.leave(agent.id, false);
      await worktrees.discard(key);
      if (wasTakenAway) return;
      await underLease(store, leaseOf(agent), (tx, row) =>
        draining.aborted ? enqueue(tx, row) : recordFault(tx, row, fault),
      );
    }
  }

  /** The agent has been stopped: drops its model call and kills its commands. */
  async revoke(agentId: number): Promise<void> {
    const active = this.#active.get(agentId);
    active?.stopper.abort(new LeaseLost());
    await this.#life.background.stop(agentId);
    if (!active) await this.#life.worktrees.discard(worktreeKey(agentId));
  }

  /** Mends any disagreement with the database, such as a lost signal or a failed commit leaves. */
  async reconcile(): Promise<void> {
    const { store, id } = this.#life;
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

export function ignoreLostLease(error: unknown): void {
  if (!(error instanceof LeaseLost)) throw error;
}
