import pLimit, { type LimitFunction } from 'p-limit';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import { TeamTx } from './team-tx.ts';

/** About as long as a request takes from its commit to the socket, during which a change goes unseen anyway. */
const FRESH_MS = 3;

interface KnownTeam {
  team: TeamRow;
  /** The agents that run here. A row is null when another process may have changed it. */
  agents: Map<number, AgentRow | null>;
  turns: LimitFunction;
  /** When the database last bore these rows out, by `performance.now`. */
  confirmedAt: number;
}

/**
 * The rows of the agents that run in this process, and of their teams, as they were last committed here. They may be
 * out of date: a write that rests on them names the team's version, which every change to the team or its agents moves.
 */
export class RecentRows {
  readonly #teams = new Map<string, KnownTeam>();
  /** How far the database's clock is ahead of this machine's. */
  #aheadMs = 0;

  /** Keeps the agent's rows for as long as `work` takes. */
  async during<T>(agent: AgentRow, team: TeamRow, work: () => Promise<T>): Promise<T> {
    const known = this.#teams.get(team.id) ?? { team, agents: new Map(), turns: pLimit(1), confirmedAt: -Infinity };
    this.#teams.set(team.id, known);
    known.agents.set(agent.id, known.team.version === team.version ? agent : null);
    try {
      return await work();
    } finally {
      known.agents.delete(agent.id);
      if (known.agents.size === 0) this.#teams.delete(team.id);
    }
  }

  /** One team's agents commit in turn, so that each starts from what the last has left. */
  inTurn<T>(teamId: string, work: () => Promise<T>): Promise<T> {
    return this.#teams.get(teamId)?.turns(work) ?? work();
  }

  /** A transaction that holds no lock, on copies of the rows. */
  begin(teamId: string, agentId: number): { tx: TeamTx; agent: AgentRow } | null {
    const known = this.#teams.get(teamId);
    const agent = known?.agents.get(agentId);
    if (!known || !agent) return null;
    const now = new Date(Math.max(Date.now() + this.#aheadMs, known.team.updatedAt.getTime()));
    const tx = new TeamTx(null, { ...known.team }, now);
    return { tx, agent: tx.track({ ...agent }) };
  }

  /** `tx` began from rows that a commit left only a moment ago. */
  isFresh(tx: TeamTx): boolean {
    const known = this.#teams.get(tx.team.id);
    return known?.team.version === tx.fromVersion && performance.now() - known.confirmedAt < FRESH_MS;
  }

  /** The agent's row, if nothing has changed since it was last seen here. `tx` has just taken the lock. */
  agentIn(tx: TeamTx, agentId: number): AgentRow | undefined {
    const known = this.#teams.get(tx.team.id);
    const agent = known?.team.version === tx.fromVersion && known.agents.get(agentId);
    return agent ? tx.track({ ...agent }) : undefined;
  }

  /** `tx` has committed, and `now` is the database's time at its end. */
  record(tx: TeamTx, now: Date): void {
    this.#aheadMs = now.getTime() - Date.now();
    const known = this.#teams.get(tx.team.id);
    if (!known || known.team.version > tx.team.version) return;
    const hasMissedOne = known.team.version !== tx.fromVersion;
    known.team = tx.team;
    known.confirmedAt = performance.now();
    if (hasMissedOne) for (const id of known.agents.keys()) known.agents.set(id, null);
    for (const [id, row] of tx.agents) if (known.agents.has(id)) known.agents.set(id, row);
  }
}
