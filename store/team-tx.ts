import { eq } from 'drizzle-orm';
import type { EventData, EventType } from '../schema/events.ts';
import { type AgentRow, agents, events, type TeamRow, teams } from '../schema/tables/index.ts';
import type { Signal, Topic } from './bus.ts';
import type { Job } from './job-queue.ts';
import type { Database } from './store.ts';

const EVENTS_PER_INSERT = 2_000;

/**
 * A transaction that holds one team's row lock. Nothing else can change that team meanwhile, so changes to the
 * team and its agents are made in memory, on one object a row, and written once.
 */
export class TeamTx {
  readonly db: Database;
  readonly team: TeamRow;
  /** The database's time. */
  readonly now: Date;

  /** Sent after the commit. */
  readonly jobs: Job[] = [];
  readonly signals: [Topic, Signal][] = [];
  /** What `settle` has to look at again. */
  readonly stale = { status: false, dispatch: false, held: false, budget: false };

  readonly #agents = new Map<number, AgentRow>();
  readonly #agentChanges = new Map<number, Partial<AgentRow>>();
  readonly #teamChanges: Partial<TeamRow> = {};
  readonly events: (typeof events.$inferInsert)[] = [];

  constructor(db: Database, team: TeamRow, now: Date) {
    this.db = db;
    this.team = team;
    this.now = now;
  }

  emit<Type extends EventType>(type: Type, data: EventData<Type>, agent?: string): void {
    this.updateTeam({ lastSeq: this.team.lastSeq + 1 });
    this.events.push({ teamId: this.team.id, seq: this.team.lastSeq, type, agent, data, at: this.now });
  }

  updateTeam(changes: Partial<TeamRow>): void {
    Object.assign(this.team, changes);
    Object.assign(this.#teamChanges, changes);
  }

  updateAgent(agent: AgentRow, changes: Partial<AgentRow>): void {
    Object.assign(agent, changes);
    this.#agentChanges.set(agent.id, { ...this.#agentChanges.get(agent.id), ...changes });
  }

  /** The one object that stands for this row in this transaction. */
  track(row: AgentRow): AgentRow {
    const known = this.#agents.get(row.id);
    if (!known) this.#agents.set(row.id, row);
    return known ?? row;
  }

  /** Must come before any query on the agents table. */
  async flushAgents(): Promise<void> {
    for (const [id, changes] of this.#agentChanges) await this.db.update(agents).set(changes).where(eq(agents.id, id));
    this.#agentChanges.clear();
  }

  async flush(): Promise<void> {
    await this.flushAgents();
    for (let start = 0; start < this.events.length; start += EVENTS_PER_INSERT) {
      await this.db.insert(events).values(this.events.slice(start, start + EVENTS_PER_INSERT));
    }
    if (this.events.length > 0) {
      this.signals.push([`team:${this.team.id}`, { type: 'events', lastSeq: this.team.lastSeq }]);
      const types = [...new Set(this.events.map(({ type }) => type))];
      this.signals.push(['servers', { type: 'logged', teamId: this.team.id, types }]);
    }
    if (Object.keys(this.#teamChanges).length === 0) return;
    await this.db
      .update(teams)
      .set({ ...this.#teamChanges, updatedAt: this.now })
      .where(eq(teams.id, this.team.id));
  }
}
