import type { InferInsertModel } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import type { EventData, EventType } from '../../schema/api/events.ts';
import { type AgentRow, agents, events, type TeamRow, teams } from '../../schema/tables/index.ts';
import { type Write, writeRows } from '../database/write-rows.ts';
import type { Signal, Topic } from '../queue/bus.ts';
import type { Job } from '../queue/job-queue.ts';
import type { Database, Reader, Store } from '../store.ts';
import { AFTER_AGENT_CHANGE, AFTER_TEAM_CHANGE, AFTER_WRITE_TO, type SettleStep, stepsAfter } from './unsettled.ts';

/** Past these, rows are written ahead of the statement that ends the transaction. */
const MOST_IN_ONE = { agents: 2, events: 2_000 };

/**
 * A transaction on one team, which nothing else can change meanwhile. So changes to the team and its agents are made
 * in memory, on one object a row, and written once. Code outside `store/` passes it on, and uses only `team`, `now`,
 * `db` and `sharedDb`.
 */
export class TeamTx {
  readonly team: TeamRow;
  /** The database's time. */
  readonly now: Date;
  readonly installedTypes: Store['installedTypes'];

  readonly events: (typeof events.$inferInsert)[] = [];
  /** Sent after the commit. */
  readonly jobs: Job[] = [];
  readonly signals: [Topic, Signal][] = [];

  readonly #db: Database;
  readonly #agents = new Map<number, AgentRow>();
  readonly #agentChanges = new Map<number, Partial<AgentRow>>();
  readonly #teamChanges: Partial<TeamRow> = {};
  readonly #newRows = new Map<PgTable, InferInsertModel<PgTable>[]>();
  readonly #unsettled = new Set<SettleStep>();

  /** `db` holds the lock on the team's row. */
  constructor(db: Database, team: TeamRow, now: Date, installedTypes: Store['installedTypes']) {
    this.#db = db;
    this.team = team;
    this.now = now;
    this.installedTypes = installedTypesOf(team, installedTypes);
  }

  /** Writes go through this class's own methods, which note what they leave to be settled. */
  get db(): Reader {
    return this.#db;
  }

  /** For tokens, webhooks and memories, which are no part of a team's state and leave nothing to settle. */
  get sharedDb(): Database {
    return this.#db;
  }

  /** Those that this transaction has read or changed. */
  get agents(): ReadonlyMap<number, AgentRow> {
    return this.#agents;
  }

  emit<Type extends EventType>(type: Type, data: EventData<Type>, agent?: string): void {
    this.updateTeam({ lastSeq: this.team.lastSeq + 1 });
    this.events.push({ teamId: this.team.id, seq: this.team.lastSeq, type, agent, data, at: this.now });
  }

  updateTeam(changes: Partial<TeamRow>): void {
    for (const row of [this.team, this.#teamChanges]) Object.assign(row, { updatedAt: this.now }, changes);
    this.#leave(stepsAfter(AFTER_TEAM_CHANGE, changes));
  }

  updateAgent(agent: AgentRow, changes: Partial<AgentRow>): void {
    Object.assign(agent, changes);
    this.#agentChanges.set(agent.id, { ...this.#agentChanges.get(agent.id), ...changes });
    this.#leave(stepsAfter(AFTER_AGENT_CHANGE, changes));
  }

  readonly insert: Database['insert'] = (table) => this.#writerTo(table).insert(table);
  readonly update: Database['update'] = (table) => this.#writerTo(table).update(table);
  readonly delete: Database['delete'] = (table) => this.#writerTo(table).delete(table);

  /** Adds a row when the transaction ends, so no query in it sees that row. */
  insertLast<Table extends PgTable>(table: Table, row: Required<InferInsertModel<Table>>): void {
    this.#newRows.set(table, [...(this.#newRows.get(table) ?? []), row]);
  }

  #writerTo(table: PgTable): Database {
    this.#leave(AFTER_WRITE_TO.get(table) ?? []);
    return this.#db;
  }

  #leave(steps: SettleStep[]): void {
    for (const step of steps) this.#unsettled.add(step);
  }

  /** Runs, in the order given, the steps that the changes call for. What a step changes can call for a later one. */
  async settleWith(steps: Record<SettleStep, (tx: TeamTx) => Promise<unknown>>): Promise<void> {
    for (const [step, run] of Object.entries(steps)) if (this.#unsettled.has(step as SettleStep)) await run(this);
    this.#unsettled.clear();
  }

  /** The one object that stands for this row in this transaction. */
  track(row: AgentRow): AgentRow {
    const known = this.#agents.get(row.id);
    if (!known) this.#agents.set(row.id, row);
    return known ?? row;
  }

  /** Must come before any query on the agents table. */
  async flushAgents(): Promise<void> {
    for (const write of this.#takeAgentWrites()) await writeRows(this.#db, [write]);
  }

  #takeAgentWrites(): Write[] {
    const writes = [...this.#agentChanges].map(([id, changes]) => ({ table: agents, id, changes }));
    this.#agentChanges.clear();
    return writes;
  }

  /** Writes all that is left, as a rule in one statement. */
  async flush(): Promise<void> {
    if (this.#agentChanges.size > MOST_IN_ONE.agents) await this.flushAgents();
    const unwritten = [...this.events];
    while (unwritten.length > MOST_IN_ONE.events)
      await writeRows(this.#db, [{ table: events, rows: unwritten.splice(0, MOST_IN_ONE.events) }]);
    if (unwritten.length > 0) this.#newRows.set(events, unwritten);
    await writeRows(this.#db, [
      ...(this.#teamChanges.updatedAt ? [{ table: teams, id: this.team.id, changes: this.#teamChanges }] : []),
      ...this.#takeAgentWrites(),
      ...[...this.#newRows].map(([table, rows]) => ({ table, rows })),
    ]);
  }
}

/** Another vendor's agent has the server's key in its sandbox, so a person's team gets one only if the admin says so. */
export const installedTypesOf = ({ limits }: TeamRow, types: Store['installedTypes']): Store['installedTypes'] =>
  limits?.acpAgents === false ? [] : types;
