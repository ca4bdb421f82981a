import { z } from 'zod';
import { namedObject } from '../basics/fields.ts';
import { Usage } from '../basics/usage.ts';
import type { Effort } from '../project/agent-file.ts';
import type { Measure } from './prompt-size.ts';
import type { Preamble, Turn } from './transcript.ts';

/** With the preamble and the turns, this decides a request's body. */
export interface RequestSettings {
  model: string;
  maxTokens: number;
  /** Null leaves it to the model. */
  effort: Effort | null;
  /** How long the endpoint should keep the prompt in its cache. `mixed` is an hour for the preamble alone. */
  cacheFor: '5m' | 'mixed' | '1h' | 'never';
  /** How many leading blocks of the first turn are the same for the agent's siblings. */
  sharedBlocks: number;
}

export interface StepRequest extends RequestSettings {
  preamble: Preamble;
  turns: readonly Turn[];
}

export const MISS_CAUSES = {
  cold: 'No agent had sent this system prompt and these tools lately.',
  restarted: 'The conversation had been compacted or cleared.',
  expired: 'The agent waited for longer than the cache lasts.',
  'tools-loaded': 'ToolSearch loaded a tool, and this endpoint cannot add one without a new prefix.',
  uncached: 'The prompt is too short to be cached, or the endpoint reports no cache.',
  evicted: 'Nothing in the request had changed. The endpoint dropped the entry.',
} as const;
export type MissCause = keyof typeof MISS_CAUSES;
export const MissCause = z.enum(Object.keys(MISS_CAUSES) as [MissCause]);

/** The last step of a conversation, as far as the next one needs to know. */
export interface LastStep extends Measure {
  window: number;
  /** The `endpointId` of the provider that answered. */
  endpoint?: string;
  preamble: string | null;
  cachedUntil: number;
  /** A wait has cost this agent its cache before. */
  hasLostCache: boolean;
}

/** The latest steps of a conversation that made the same calls and got the same results. */
export interface Streak {
  stepHash: string;
  times: number;
}

const CompactionCause = z.enum(['full', 'overflow', 'request', 'session-lost']);

export interface Compaction {
  cause: z.infer<typeof CompactionCause>;
  /** The agent cannot summarise the conversation itself, so the small model gets it as abridged text. */
  isRetold?: boolean;
  /** The agent was idle, and was woken only for this. */
  restsAfter?: boolean;
}

export const Compacted = z.object({
  cause: CompactionCause.describe(
    "`full`: the window was nearly full. `overflow`: a request did not fit. `request`: a person asked. `session-lost`: another vendor's agent lost its session, and got a recap.",
  ),
  by: z.enum(['agent', 'small-model', 'excerpt']).describe('Where the summary came from.'),
  tokensBefore: z.int().describe('The size of the conversation that the summary replaced.'),
  index: z.int().describe('The last turn of the transcript that the model no longer sees.'),
});

export const ContextQuery = z.strictObject({
  step: z.coerce
    .number()
    .int()
    .min(1)
    .max(2 ** 31 - 1)
    .optional()
    .describe("A step of the agent, counted from 1. The answer then has that step's `request`."),
});

export const AgentContext = namedObject('AgentContext', {
  agent: z.string().describe("The agent's name."),
  model: z.string().describe('The model that it talks to.'),
  step: z.int().describe('The step asked for, or else the number of steps so far.'),
  window: z.int().describe('How many tokens fit in one request to that model.'),
  tokens: z.int().describe("The endpoint's count, plus an estimate for what has come since."),
  parts: z
    .object({
      system: z.int().describe('The system prompt.'),
      tools: z.int().describe('The declarations of its tools.'),
      instructions: z.int().describe('Instruction files, such as `CLAUDE.md`.'),
      skills: z.int().describe('The list of skills.'),
      conversation: z.int().describe('All the rest: prompts, mail, replies and tool results.'),
    })
    .describe('`tokens`, shared out by size.'),
  compactions: z.int().describe('How often its conversation has been replaced with a summary.'),
  usage: Usage.describe('Of the step asked for, or else of all calls.'),
  cacheHitRate: z.number().nullable().describe('The share of input tokens in `usage` that were cache reads.'),
  cacheMisses: z
    .array(
      z.object({
        step: z.int().describe('The step that missed the cache.'),
        cause: MissCause.describe('Why it did. `detail` has the same in words.'),
        detail: z.string().describe('The cause, in a sentence.'),
        tokens: z.int().describe('The tokens that were not read from the cache.'),
      }),
    )
    .describe('The latest 20, with the tokens that were not read from the cache.'),
  request: z.unknown().describe('With `step`, the JSON that was sent to the model. Otherwise null.'),
});
export type AgentContext = z.infer<typeof AgentContext>;
