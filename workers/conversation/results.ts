import { defuse } from '../../prompts/index.ts';
import { cleanText, clip } from '../../schema/basics/text.ts';
import type { Block, ToolCall, ToolResult } from '../../schema/models/transcript.ts';
import { markFinished } from '../../store/conversation/calls.ts';
import { noteResultForHooks } from '../../store/hooks/triggers.ts';
import { maskFor } from '../secrets/secrets.ts';
import type { TurnCommit } from './storage.ts';

/** A backstop. Each tool has a tighter limit of its own, and says how to get the rest. */
const RESULT_CHARS = 200_000;

/** Every result passes through here, so no tool can forget to mask, bound or clean its output. */
export function appendResults({ tx, agent, append }: TurnCommit, results: [ToolCall, ToolResult][]): void {
  const blocks = results.map(([call, raw]) => {
    const text = defuse(cleanText(clip(maskFor(tx.team, raw.text), RESULT_CHARS)));
    const result = { ...raw, text: text.trim() === '' ? '(no output)' : text };
    markFinished(tx, agent, call, result);
    noteResultForHooks(tx, agent, call, result.isError ? null : text);
    return toBlock(call, result);
  });
  append('user', blocks);
}

function toBlock({ id }: ToolCall, { text, image, loads, isError }: ToolResult): Block {
  if (loads) {
    const content = loads.map(({ name }) => ({ type: 'tool_reference' as const, tool_name: name }));
    return { type: 'tool_result', tool_use_id: id, content };
  }
  if (!image) return { type: 'tool_result', tool_use_id: id, content: text, ...(isError && { is_error: true }) };
  const source = { type: 'base64', media_type: image.mediaType, data: image.base64 } as const;
  return {
    type: 'tool_result',
    tool_use_id: id,
    content: [
      { type: 'text', text },
      { type: 'image', source },
    ],
  };
}
