import type { Effort } from '../../schema/agent-file.ts';
import type { Block, Preamble, Turn } from '../../schema/transcript.ts';
import type { Spending } from '../../schema/usage.ts';

export interface ModelRequest {
  model: string;
  preamble: Preamble;
  turns: readonly Turn[];
  maxTokens: number;
  /** Null leaves it to the model. */
  effort: Effort | null;
  signal: AbortSignal;
  onText(text: string): void;
}

export interface Reply {
  ok: true;
  content: Block[];
  /** A call's input was not a whole JSON object, and is empty in `content`. */
  hasBrokenCall: boolean;
  /** Open-ended: the API adds reasons. */
  stopReason: string;
  /** Why the model refused, where it says. */
  stopDetail: string | null;
  spent: Spending;
}

export interface ModelError {
  ok: false;
  message: string;
  retryable: boolean;
  retryAfterMs?: number;
  spent: Spending;
}

export interface ModelProvider {
  /** The id for an agent's `model` setting, which may be an alias or absent. */
  resolve(model: string | null): string;
  /** Makes one attempt. It reports failure as a value, and throws only when `signal` aborts. */
  reply(request: ModelRequest): Promise<Reply | ModelError>;
}
