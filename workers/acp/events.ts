import type { PromptResponse, RequestPermissionRequest, SessionUpdate } from '@agentclientprotocol/sdk/unstable';
import type { ToolResult } from '../../schema/models/transcript.ts';
import type { Trouble } from './trouble.ts';

export type Consent = 'allow' | 'reject' | 'cancel';

export interface PermissionEvent {
  kind: 'permission';
  request: RequestPermissionRequest;
  answer(consent: Consent): void;
}

export interface ToolEvent {
  kind: 'tool';
  name: string;
  input: unknown;
  answer(result: ToolResult): void;
}

export type AgentEvent =
  | { kind: 'update'; update: SessionUpdate }
  | PermissionEvent
  | ToolEvent
  | { kind: 'answered'; response: PromptResponse }
  | { kind: 'trouble'; trouble: Trouble };

/** Past this many, the agent's output is left unread until they have been dealt with. */
const MOST_WAITING = 1_000;

/** All that an agent reports and asks during a prompt, in one order, for the driver to deal with one at a time. */
export class EventQueue {
  readonly #waiting: AgentEvent[] = [];
  #onChange: (() => void) | undefined;
  #onEmpty: (() => void) | undefined;
  #isOpen = false;

  /** While it is closed, as when a session replays its past, nothing is kept. */
  open(): void {
    this.#isOpen = true;
  }

  close(): void {
    this.#isOpen = false;
    for (const event of this.#waiting.splice(0)) turnAway(event);
    this.#onEmpty?.();
  }

  add(event: AgentEvent): void {
    if (this.#isOpen) this.#waiting.push(event);
    else turnAway(event);
    this.wake();
  }

  /** It is the next one again. */
  putBack(event: AgentEvent): void {
    this.#waiting.unshift(event);
  }

  /** Ends a wait in `next` early. */
  wake(): void {
    this.#onChange?.();
  }

  /** Undefined if none has come within `ms`, or the wait was ended early. */
  async next(ms: number): Promise<AgentEvent | undefined> {
    if (this.#waiting.length === 0) {
      this.#onEmpty?.();
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#onChange = resolve;
        timer = setTimeout(resolve, ms);
      });
      clearTimeout(timer);
    }
    return this.#waiting.shift();
  }

  /** A promise while it is too full to take more. */
  room(): Promise<void> | undefined {
    if (this.#waiting.length < MOST_WAITING) return undefined;
    return new Promise((resolve) => {
      this.#onEmpty = resolve;
    });
  }
}

export function turnAway(event: AgentEvent): void {
  if (event.kind === 'permission') event.answer('cancel');
  if (event.kind === 'tool') event.answer({ text: 'Your turn is over, so nothing was done.', isError: true });
}
