import { rootCause } from '../../schema/errors.ts';
import { LIMITS } from '../../schema/limits.ts';
import type { MergeRow, TeamRow } from '../../schema/tables/index.ts';
import { LeaseLost, rethrowDeletedAsLost } from '../../store/agents/lease.ts';
import type { Fault } from '../../store/agents/recovery.ts';
import {
  beginNextMerge,
  type MergeOutcome,
  postponeMerge,
  recordMergeOutcome,
  underMergeLease,
} from '../../store/merges/landing.ts';
import { acquireMergeQueue, type MergeLease, mergeLeasesOf, releaseMergeQueue } from '../../store/merges/lease.ts';
import { inTeam } from '../../store/transaction.ts';
import { ignoreLostLease } from '../agent-runner.ts';
import { faultOf } from '../faults.ts';
import type { Life } from '../life.ts';
import { judge, scratchKey } from './judge.ts';

/** Runs teams' merge queues, each one change at a time and under a lease of its own. */
export class MergeRunner {
  readonly #life: Life;
  /** The teams whose queue this worker runs, or is about to. */
  readonly #claims = new Set<{ teamId: string }>();
  readonly #hearings = new Map<number, AbortController>();

  constructor(life: Life) {
    this.#life = life;
  }

  async run(teamId: string): Promise<void> {
    const { store, id, draining } = this.#life;
    const claim = { teamId };
    if (draining.aborted) return;
    this.#claims.add(claim);
    try {
      const lease = await inTeam(store, teamId, (tx) => acquireMergeQueue(tx, id)).catch(rethrowDeletedAsLost);
      if (lease) await this.#drain(lease);
    } catch (error) {
      ignoreLostLease(error);
    } finally {
      this.#claims.delete(claim);
    }
  }

  async #drain(lease: MergeLease): Promise<void> {
    const { store, layout, worktrees } = this.#life;
    for (;;) {
      const next = await underMergeLease(store, lease, beginNextMerge);
      if (!next) return;
      const { merge, team } = next;
      try {
        const outcome = await this.#hear(merge, team);
        worktrees.release(scratchKey(team.id));
        await underMergeLease(store, lease, (tx) => recordMergeOutcome(tx, merge.id, team, outcome));
      } catch (error) {
        const fault = faultOf(error, layout);
        await worktrees.discard(scratchKey(team.id));
        if (rootCause(error) instanceof Withdrawn) continue;
        if (error instanceof LeaseLost) return;
        if (!this.#life.draining.aborted) store.log.warn({ err: error, team: team.name }, 'a merge broke off');
        return this.#giveUp(lease, merge, fault);
      }
    }
  }

  async #hear(merge: MergeRow, team: TeamRow): Promise<MergeOutcome> {
    if (merge.attempts > LIMITS.workerDeaths) {
      return {
        status: 'failed',
        output: `The merge broke off ${LIMITS.workerDeaths} times: ${merge.output ?? 'its worker died.'}`,
      };
    }
    const life = this.#life;
    const stopper = new AbortController();
    const signal = AbortSignal.any([stopper.signal, life.draining]);
    signal.throwIfAborted();
    this.#hearings.set(merge.id, stopper);
    const outcome = await judge({ life, team, objects: life.objectsOf(team), signal }, merge).finally(() =>
      this.#hearings.delete(merge.id),
    );
    life.worktrees.assertIntact(scratchKey(team.id));
    return outcome;
  }

  /** Leaves the merge in the queue. The sweep brings it up again, here or elsewhere. */
  #giveUp(lease: MergeLease, merge: MergeRow, { message, passing }: Fault): Promise<void> {
    const { store, draining } = this.#life;
    return underMergeLease(store, lease, async (tx) => {
      await postponeMerge(tx, merge.id, {
        reason: draining.aborted ? null : message,
        counts: !passing && !draining.aborted,
      });
      releaseMergeQueue(tx);
    });
  }

  /** The change has been taken out of the queue, so its `verify` is not worth finishing. */
  withdraw(mergeId: number): void {
    this.#hearings.get(mergeId)?.abort(new Withdrawn());
  }

  /** Gives up leases that a failed commit left with this worker. */
  async reconcile(): Promise<void> {
    const { store, id } = this.#life;
    for (const lease of await mergeLeasesOf(store.db, id)) {
      if ([...this.#claims].some(({ teamId }) => teamId === lease.teamId)) continue;
      await underMergeLease(store, lease, releaseMergeQueue).catch(ignoreLostLease);
    }
  }
}

class Withdrawn extends Error {}
