import type { InferInsertModel } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import type { EventData, EventType } from '../../schema/api/events.ts';
import { type AgentRow, events, type TeamRow } from '../../schema/tables/index.ts';
import type { Signal, Topic } from '../queue/bus.ts';
import type { Job } from '../queue/job-queue.ts';
import type { Database } from '../store.ts';
import { writeAgent, writeChanges } from './row-writes.ts';

/** Past these, rows are written ahead of the statement that ends the transaction. */
const MOST_IN_ONE = { agents: 2, events: 2_000 };

/** Work that began from remembered rows has come to a query, and must begin again under the team's lock. */
export class NeedsLock extends Error {}

/**
 * A transaction on one team, which nothing else can change meanwhile. So changes to the team and its agents are made
 * in memory, on one object a row, and written once.
 */
export class TeamTx {
  readonly team: TeamRow;
  /** The team's version before this transaction. */
  readonly fromVersion: number;
  /** The database's time. */
  readonly now: Date;

  readonly events: (typeof events.$inferInsert)[] = [];
  /** Sent after the commit. */
  readonly jobs: Job[] = [];
  readonly signals: [Topic, Signal][] = [];
  /** What `settle` has to look at again. */
  readonly stale = { status: false, dispatch: false, held: false, budget: false };

  readonly #db: Database | null;
  readonly #agents = new Map<number, AgentRow>();
  readonly #agentChanges = new Map<number, Partial<AgentRow>>();
  readonly #teamChanges: Partial<TeamRow> = {};
  readonly #newRows = new Map<PgTable, InferInsertModel<PgTable>[]>();

  /** `db` holds the lock on the team's row. Without it the work can only change the rows that it was given. */
  constructor(db: Database | null, team: TeamRow, now: Date) {
    this.#db = db;
    this.team = team;
    this.fromVersion = team.version;
    this.now = now;
  }

  get db(): Database {
    if (!this.#db) throw new NeedsLock();
    return this.#db;
  }

  /** Those that this transaction has read or changed. */
  get agents(): ReadonlyMap<number, AgentRow> {
    return this.#agents;
  }

  get hasChanges(): boolean {
    return this.team.version !== this.fromVersion;
  }

  get hasEffects(): boolean {
    return this.hasChanges || this.jobs.length > 0 || this.signals.length > 0;
  }

  emit<Type extends EventType>(type: Type, data: EventData<Type>, agent?: string): void {
    this.updateTeam({ lastSeq: this.team.lastSeq + 1 });
    this.events.push({ teamId: this.team.id, seq: this.team.lastSeq, type, agent, data, at: this.now });
  }

  updateTeam(changes: Partial<TeamRow>): void {
    this.#changeTeam({ ...changes, updatedAt: this.now });
  }

  updateAgent(agent: AgentRow, changes: Partial<AgentRow>): void {
    Object.assign(agent, changes);
    this.#agentChanges.set(agent.id, { ...this.#agentChanges.get(agent.id), ...changes });
    this.#changeTeam({});
  }

  #changeTeam(changes: Partial<TeamRow>): void {
    const version = this.fromVersion + 1;
    Object.assign(this.team, changes, { version });
    Object.assign(this.#teamChanges, changes, { version });
  }

  /** Adds a row when the transaction ends, so no query in it sees that row. */
  insertLast<Table extends PgTable>(table: Table, row: Required<InferInsertModel<Table>>): void {
    this.#newRows.set(table, [...(this.#newRows.get(table) ?? []), row]);
    this.#changeTeam({});
  }

  /** The one object that stands for this row in this transaction. */
  track(row: AgentRow): AgentRow {
    const known = this.#agents.get(row.id);
    if (!known) this.#agents.set(row.id, row);
    return known ?? row;
  }

  /** Must come before any query on the agents table. */
  async flushAgents(): Promise<void> {
    for (const [id, changes] of this.#agentChanges) await writeAgent(this.db, id, changes);
    this.#agentChanges.clear();
  }

  /** Writes every change and returns the database's time, unless the team has left `fromVersion`. */
  async flush(db: Database): Promise<Date | null> {
    if (this.#agentChanges.size > MOST_IN_ONE.agents) await this.flushAgents();
    const unwritten = [...this.events];
    while (unwritten.length > MOST_IN_ONE.events)
      await this.db.insert(events).values(unwritten.splice(0, MOST_IN_ONE.events));
    if (unwritten.length > 0) this.#newRows.set(events, unwritten);
    return writeChanges(db, {
      team: { id: this.team.id, version: this.fromVersion },
      toTeam: this.#teamChanges,
      toAgents: this.#agentChanges,
      newRows: this.#newRows,
    });
  }
}
