import type { ContentBlockParam, Tool } from '@anthropic-ai/sdk/resources/messages';
import { z } from 'zod';
import { namedObject } from '../basics/fields.ts';
import { firstLine } from '../basics/text.ts';

export type Block = ContentBlockParam;
export type Role = 'user' | 'assistant';

export interface Turn {
  role: Role;
  content: Block[];
}

/** A turn as the API lists it. */
export interface NumberedTurn extends Turn {
  index: number;
  steps: number[];
}

export const TranscriptTurn = namedObject('TranscriptTurn', {
  index: z.int().describe('Its place in the transcript, from 1.'),
  steps: z
    .array(z.int())
    .describe(
      "The step whose reply this is, as an agent's `turns` and the context's `step` count. None for a `user` turn or a compaction's summary, and several when replies followed with nothing between them.",
    ),
  role: z
    .enum(['user', 'assistant'])
    .describe('`assistant` is what the agent said and called. `user` is what it was told, tool results included.'),
  content: z
    .array(
      z
        .object({
          type: z
            .string()
            .describe('Such as `text`, `thinking`, `tool_use` or `tool_result`. The other fields depend on it.'),
        })
        .meta({ additionalProperties: true }),
    )
    .describe('Its blocks, as the Messages API has them.'),
});

/** What a conversation began with. The API binds thinking blocks to it, so it never changes afterwards. */
export interface Preamble {
  system: string;
  tools: Tool[];
  /** The names of the tools that the agent may use although they are not declared. */
  onDemand?: string[];
  /** What ToolSearch has loaded since. The API keeps deferred tools out of the prefix, so this alone may grow. */
  loaded?: Tool[];
}

export interface ToolCall {
  /** The call's place in its conversation. Unlike the model's id, it is certain to be unique. */
  key: string;
  id: string;
  name: string;
  input: unknown;
}

export interface ToolResult {
  text: string;
  image?: { mediaType: 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp'; base64: string };
  /** Declarations for the model to have from now on. It is shown these in place of `text`. */
  loads?: Tool[];
  isError?: boolean;
  /** The call was refused by a permission rule or mode. */
  denied?: boolean;
}

export function textOf(content: readonly Block[]): string {
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
}

export const describeCall = ({ name, input }: Pick<ToolCall, 'name' | 'input'>): string =>
  `${name} ${firstLine(JSON.stringify(input) ?? '', 200)}`;
