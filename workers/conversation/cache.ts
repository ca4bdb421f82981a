import { LRUCache } from 'lru-cache';
import type { AgentRow } from '../../schema/tables/index.ts';
import type { Conversation } from './conversation.ts';

/** With the bytes of their last requests, they take up about three times this. */
const MOST_BYTES = 16_000_000;

/** A transcript only grows, so these tell one state of it from any other. */
const stateOf = ({ entries, contextStart, preamble }: AgentRow): string => `${entries} ${contextStart} ${preamble}`;

/** The conversations of the agents that last left this worker, so that waking one need not read it all again. */
export class ConversationCache {
  readonly #byAgent = new LRUCache<number, { teamId: string; state: string; conversation: Conversation }>({
    maxSize: MOST_BYTES,
    sizeCalculation: ({ conversation }) => conversation.bytes + 1,
  });

  /** Undefined if it has been dropped, or has gone on elsewhere. */
  take(agent: AgentRow): Conversation | undefined {
    const kept = this.#byAgent.get(agent.id);
    this.#byAgent.delete(agent.id);
    return kept?.state === stateOf(agent) ? kept.conversation : undefined;
  }

  keep(agent: AgentRow, conversation: Conversation): void {
    this.#byAgent.set(agent.id, { teamId: agent.teamId, state: stateOf(agent), conversation });
  }

  dropTeam(teamId: string): void {
    for (const [id, kept] of [...this.#byAgent]) if (kept.teamId === teamId) this.#byAgent.delete(id);
  }
}
