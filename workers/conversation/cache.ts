import type { AgentRow } from '../../schema/tables/index.ts';
import type { Conversation } from './conversation.ts';

/** With the bytes of their last requests, they take up about three times this. */
const MOST_BYTES = 16_000_000;

/** A transcript only grows, so these tell one state of it from any other. */
const stateOf = ({ entries, contextStart, preamble }: AgentRow): string => `${entries} ${contextStart} ${preamble}`;

/** The conversations of the agents that last left this worker, so that waking one need not read it all again. */
export class RestingConversations {
  /** By agent, oldest first. */
  readonly #kept = new Map<number, { teamId: string; state: string; conversation: Conversation }>();
  #bytes = 0;

  /** Undefined if it has been dropped, or has gone on elsewhere. */
  take(agent: AgentRow): Conversation | undefined {
    const kept = this.#kept.get(agent.id);
    this.#drop(agent.id);
    return kept?.state === stateOf(agent) ? kept.conversation : undefined;
  }

  keep(agent: AgentRow, conversation: Conversation): void {
    this.#kept.set(agent.id, { teamId: agent.teamId, state: stateOf(agent), conversation });
    this.#bytes += conversation.bytes;
    for (const id of this.#kept.keys()) {
      if (this.#bytes <= MOST_BYTES) break;
      this.#drop(id);
    }
  }

  dropTeam(teamId: string): void {
    for (const [id, kept] of this.#kept) if (kept.teamId === teamId) this.#drop(id);
  }

  #drop(id: number): void {
    this.#bytes -= this.#kept.get(id)?.conversation.bytes ?? 0;
    this.#kept.delete(id);
  }
}
