import type { AgentRow } from '../../schema/tables/index.ts';
import { findAgentsAwaitingApproval } from '../../store/acp/sessions.ts';
import type { Database } from '../../store/store.ts';
import type { LiveAgent } from './live-agent.ts';

interface Held {
  live: LiveAgent;
  /** The length of the agent's transcript, by which to tell that it has not run elsewhere since. */
  entries: number;
}

/**
 * Agents that parked in the middle of a prompt, to wait for a person's permission. The process is kept for as long as
 * the idle worktree is, so that a prompt answer goes to the very request. After that, the agent asks again.
 */
export class HeldPrompts {
  readonly #db: Database;
  readonly #held = new Map<number, Held>();

  constructor(db: Database) {
    this.#db = db;
  }

  hold({ id, entries }: AgentRow, live: LiveAgent): void {
    this.#held.set(id, { live, entries });
    void live.process.exited.then(() => this.#held.get(id)?.live === live && this.#held.delete(id));
  }

  async take({ id, entries }: AgentRow): Promise<LiveAgent | undefined> {
    const held = this.#held.get(id);
    this.#held.delete(id);
    if (held?.entries === entries && !held.live.worktree.closed.aborted) return held.live;
    await held?.live.process.kill();
    return undefined;
  }

  async end(agentId: number): Promise<void> {
    const held = this.#held.get(agentId);
    this.#held.delete(agentId);
    await held?.live.process.kill();
  }

  async endAll(): Promise<void> {
    await Promise.all([...this.#held.keys()].map((agentId) => this.end(agentId)));
  }

  /** Ends those whose team has been paused, or whose agent has ended or gone on elsewhere. */
  async reconcile(): Promise<void> {
    const before = [...this.#held];
    if (before.length === 0) return;
    const waiting = await findAgentsAwaitingApproval(this.#db, [...this.#held.keys()]);
    for (const [id, held] of before) if (this.#held.get(id) === held && !waiting.includes(id)) await this.end(id);
  }
}
