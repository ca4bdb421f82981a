import type { ChatCompletionChunk } from 'openai/resources/chat/completions';
import type { CompletionUsage } from 'openai/resources/completions';
import type { Usage } from '../../../../schema/basics/usage.ts';
import type { Block } from '../../../../schema/models/transcript.ts';
import { type Attempt, parseInput } from '../attempt.ts';

/** Servers differ in where they put a model's reasoning, and each wants it back in the same field. */
const REASONING_FIELDS = ['reasoning_content', 'reasoning'] as const;
export type Reasoning = { [Field in (typeof REASONING_FIELDS)[number]]?: string | null };

interface Fragment {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null };
}

interface Call {
  index: Fragment['index'];
  id: string;
  name: string;
  json: string;
}

/** Null is for a server that gave up by itself. */
const STOP_REASONS = new Map([
  ['tool_calls', 'tool_use'],
  ['length', 'max_tokens'],
  ['model_length', 'model_context_window_exceeded'],
  ['content_filter', 'refusal'],
  ['abort', null],
  ['error', null],
  ['insufficient_system_resource', null],
]);

/** Assembles a reply from chat-completion chunks, which every server cuts in its own way. */
export class ChatReplyBuilder {
  hasBegun = false;
  #text = '';
  #refusal = '';
  #thought = { thinking: '', signature: '' };
  #finishReason: string | null = null;
  #usage: Partial<CompletionUsage> = {};
  readonly #calls: Call[] = [];

  /** Returns the text that the chunk adds. */
  add({ choices, usage }: Partial<ChatCompletionChunk>): string {
    this.hasBegun = true;
    this.#usage = usage ?? this.#usage;
    this.#finishReason = choices?.[0]?.finish_reason || this.#finishReason;
    const delta: ChatCompletionChunk.Choice.Delta & Reasoning = choices?.[0]?.delta ?? {};
    const field = REASONING_FIELDS.find((name) => delta[name]);
    if (field) this.#thought = { thinking: this.#thought.thinking + delta[field], signature: field };
    for (const fragment of delta.tool_calls ?? []) this.#extend(fragment);
    this.#refusal += delta.refusal ?? '';
    this.#text += delta.content ?? '';
    return delta.content ?? '';
  }

  #extend({ index, id, function: part }: Fragment): void {
    const given = part?.arguments ?? '';
    const json = typeof given === 'string' ? given : JSON.stringify(given);
    const piece: Call = { index, id: id ?? '', name: part?.name ?? '', json };
    const call =
      typeof index === 'number'
        ? this.#calls.findLast((earlier) => earlier.index === index)
        : (this.#calls.findLast((earlier) => earlier.id === id) ?? this.#calls.at(-1));
    if (call && !beginsAnother(piece, call))
      Object.assign(call, { id: call.id || piece.id, name: call.name || piece.name, json: call.json + json });
    else this.#calls.push(piece);
  }

  finish(): Attempt {
    const calls = this.#calls.map(({ id, name, json }) => ({ id, name, input: parseInput(json.trim() || '{}') }));
    const content: Block[] = [
      ...(this.#thought.thinking ? [{ type: 'thinking' as const, ...this.#thought }] : []),
      ...(this.#text ? [{ type: 'text' as const, text: this.#text }] : []),
      ...calls.map(({ id, name, input }) => ({
        type: 'tool_use' as const,
        id,
        name: name || 'unnamed',
        input: input ?? {},
      })),
    ];
    return {
      content,
      hasBrokenCall: calls.some(({ name, input }) => name === '' || input === null),
      stopReason: this.#stopReason(),
      stopDetail: this.#refusal || null,
      usage: this.hasBegun ? usageOf(this.#usage) : null,
    };
  }

  #stopReason(): string | null {
    if (this.#finishReason === null) return null;
    const known = this.#refusal ? 'refusal' : STOP_REASONS.get(this.#finishReason);
    return known === undefined ? 'end_turn' : known;
  }
}

/** Some servers number every call 0, or none, some give no ids, and some repeat the id and name in every fragment. */
function beginsAnother(piece: Call, call: Call): boolean {
  if (piece.name === '' || call.name === '') return false;
  if (piece.name !== call.name || (piece.id && call.id && piece.id !== call.id)) return true;
  const isOnlyRepeated = piece.json === '' && (piece.id !== '' || typeof piece.index === 'number');
  return !isOnlyRepeated && parseInput(call.json) !== null;
}

/** Unlike `inputTokens`, `prompt_tokens` includes what was cached. */
function usageOf(usage: Partial<CompletionUsage> & { prompt_cache_hit_tokens?: number }): Usage {
  const details: { cached_tokens?: number; cache_write_tokens?: number } = usage.prompt_tokens_details ?? {};
  const read = details.cached_tokens ?? usage.prompt_cache_hit_tokens ?? 0;
  const written = details.cache_write_tokens ?? 0;
  return {
    inputTokens: Math.max(0, (usage.prompt_tokens ?? 0) - read - written),
    outputTokens: usage.completion_tokens ?? 0,
    cacheReadInputTokens: read,
    cacheCreationInputTokens: written,
  };
}
