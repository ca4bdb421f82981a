import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import type { Lease } from '../../store/agents/lease.ts';
import { LeaseLost, underLease } from '../../store/agents/lease.ts';
import type { Database, Store } from '../../store/store.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import type { RunTrace } from './tracing.ts';

export interface Commit {
  tx: TeamTx;
  agent: AgentRow;
}

/** Said of a call whose agent has parked. The call runs again when the agent wakes. */
export const PARKED = Symbol('parked');

/** An agent while this worker holds its lease: what was last committed, and the one way to commit more. */
export class AgentRun {
  readonly trace: RunTrace;
  /** The agent was stopped, or the worker can wait no longer. */
  readonly signal: AbortSignal;
  readonly #store: Store;
  readonly #lease: Lease;
  #rows: { agent: AgentRow; team: TeamRow };

  constructor(store: Store, rows: { agent: AgentRow; team: TeamRow }, trace: RunTrace, signal: AbortSignal) {
    this.#store = store;
    this.#rows = rows;
    this.#lease = leaseOf(rows.agent);
    this.trace = trace;
    this.signal = signal;
  }

  get agent(): AgentRow {
    return this.#rows.agent;
  }

  get team(): TeamRow {
    return this.#rows.team;
  }

  /** For reads that need no lock. */
  get db(): Database {
    return this.#store.db;
  }

  /** Parking, resting and failing all give the lease up. */
  get holdsLease(): boolean {
    return this.agent.fence === this.#lease.fence;
  }

  /** One fenced transaction. `agent` and `team` change only once it has committed. */
  async commit<T>(work: (commit: Commit) => Promise<T> | T): Promise<T> {
    const { value, ...rows } = await underLease(this.#store, this.#lease, async (tx, agent) => ({
      value: await work({ tx, agent }),
      agent,
      team: tx.team,
    }));
    this.#rows = rows;
    return value;
  }
}

const leaseOf = ({ teamId, id, fence }: AgentRow): Lease => ({ teamId, agentId: id, fence });

export function ignoreLostLease(error: unknown): void {
  if (!(error instanceof LeaseLost)) throw error;
}
