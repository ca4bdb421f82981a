import type { JsonObject } from '../basics/fields.ts';

export const HOOK_EVENTS = [
  'SessionStart',
  'UserPromptSubmit',
  'PreToolUse',
  'PostToolUse',
  'TaskCreated',
  'TaskCompleted',
  'Stop',
  'SubagentStop',
  'TeammateIdle',
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

export const HOOK_LIMITS = {
  hooks: 200,
  timeoutSeconds: 600,
  promptTimeoutSeconds: 30,
  maxTimeoutSeconds: 86_400,
  /** Of all that a hook prints. */
  outputChars: 4_000_000,
  /** Of a reason or of added context. */
  textChars: 10_000,
  /** How often in a row hooks may keep one agent from ending its turn, or from completing its task. */
  blocks: 8,
} as const;

/** One command hook of a repository's settings. */
export interface Hook {
  event: HookEvent;
  /** A regular expression. Null matches everything. */
  matcher: string | null;
  /** A permission rule that a tool call must match as well. */
  condition: string | null;
  command: string;
  timeoutMs: number;
  /** It is `async`: whatever it answers, it decides nothing. */
  onlyObserves: boolean;
}

/** Something that has happened, or is about to, and that hooks get to see. */
export interface HookTrigger {
  event: HookEvent;
  /** What matchers are compared with. An event without one runs all its hooks. */
  subject?: string;
  /** The event's own part of a hook's input. */
  fields: JsonObject;
  /** The user's message that a UserPromptSubmit is about, unless it is about the first prompt. */
  messageId?: number;
}

/** What PreToolUse hooks made of a call. */
export interface CallVerdict {
  decision: 'allow' | 'ask' | 'deny' | null;
  reason: string;
  updatedInput: JsonObject | null;
}

/** Where an agent stands with its hooks. It is committed, so that neither waking nor a crash repeats a finished hook. */
export interface HookState {
  /** Their hooks run, in this order, before the agent does anything else. */
  due?: HookTrigger[];
  /** By the key of a call that has no result yet. */
  verdicts?: Record<string, CallVerdict>;
  hasStarted?: boolean;
  /** Why its conversation has begun anew, until hooks have heard of it. */
  restartedBy?: 'compact' | 'clear';
  /** The newest message of the user's that hooks have been given. */
  lastMessageId?: number;
  /** The agent's count of turns when the end of a turn was last given to hooks. */
  endedAt?: number;
  blocks?: Partial<Record<HookEvent, number>>;
}
