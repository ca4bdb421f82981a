import type { Block } from '../models/transcript.ts';

/** What the loop remembers between model calls that went wrong. A whole reply clears it. */
export interface ReplyTrouble {
  attempts?: number;
  maxTokens?: number;
  /** A reply was cut at a limit that the budget had lowered, so a lower one is not worth paying for. */
  leastTokens?: number;
  cutText?: string;
  cuts?: number;
  nudged?: boolean;
  pauses?: number;
  /** The small model's reply so far to the tool call with this key, which the API has paused. */
  pausedAside?: { call: string; content: Block[]; pauses: number };
}
