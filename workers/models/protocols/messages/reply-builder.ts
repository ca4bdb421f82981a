import type {
  MessageDeltaUsage,
  RawContentBlockDelta,
  RawMessageStreamEvent,
  Usage,
} from '@anthropic-ai/sdk/resources/messages';
import type { Block } from '../../../../schema/models/transcript.ts';
import { type Attempt, parseInput } from '../attempt.ts';

/**
 * Assembles a reply from its stream. The SDK's own helper turns a tool call that was cut short into a
 * valid-looking object, and that must never be run.
 */
export class ReplyBuilder {
  #stopReason: string | null = null;
  #stopDetail: string | null = null;
  /** A stream can end early without any error, so only `message_stop` shows that it is whole. */
  #isComplete = false;
  readonly #blocks = new Map<number, Block>();
  readonly #inputs = new Map<number, string>();
  #usage: Partial<Usage> | null = null;

  add(event: RawMessageStreamEvent): void {
    if (event.type === 'message_start') this.#count(event.message.usage);
    if (event.type === 'content_block_start') this.#blocks.set(event.index, { ...event.content_block } as Block);
    if (event.type === 'content_block_delta') this.#extend(event.index, event.delta);
    if (event.type === 'message_stop') this.#isComplete = true;
    if (event.type === 'message_delta') {
      const { stop_reason, stop_details } = event.delta;
      this.#stopReason = stop_reason ?? this.#stopReason;
      this.#stopDetail = [stop_details?.category, stop_details?.explanation].filter(Boolean).join(': ') || null;
      this.#count(event.usage);
    }
  }

  /** Figures are cumulative, so a later one replaces an earlier one. */
  #count(usage: Usage | MessageDeltaUsage | undefined): void {
    this.#usage = {
      ...this.#usage,
      ...Object.fromEntries(Object.entries(usage ?? {}).filter(([, value]) => value !== null)),
    };
  }

  #extend(index: number, delta: RawContentBlockDelta): void {
    const block = this.#blocks.get(index);
    if (delta.type === 'input_json_delta')
      this.#inputs.set(index, (this.#inputs.get(index) ?? '') + delta.partial_json);
    if (delta.type === 'text_delta' && block?.type === 'text') block.text += delta.text;
    if (delta.type === 'citations_delta' && block?.type === 'text')
      block.citations = [...(block.citations ?? []), delta.citation];
    if (delta.type === 'thinking_delta' && block?.type === 'thinking') block.thinking += delta.thinking;
    if (delta.type === 'signature_delta' && block?.type === 'thinking') block.signature = delta.signature;
  }

  /** A call whose input is not a whole JSON object gets an empty one, and `hasBrokenCall` is set. */
  finish(): Attempt {
    let hasBrokenCall = false;
    const content = [...this.#blocks].map(([index, block]) => {
      const json = this.#inputs.get(index);
      if (!json || !('input' in block)) return block;
      const input = parseInput(json);
      hasBrokenCall ||= input === null;
      return { ...block, input: input ?? {} };
    });
    const usage = this.#usage;
    const searches = content.filter((block) => block.type === 'web_search_tool_result' && Array.isArray(block.content));
    return {
      content,
      hasBrokenCall,
      stopReason: this.#isComplete ? this.#stopReason : null,
      stopDetail: this.#stopDetail,
      usage: usage && {
        inputTokens: usage.input_tokens ?? 0,
        outputTokens: usage.output_tokens ?? 0,
        cacheReadInputTokens: usage.cache_read_input_tokens ?? 0,
        cacheCreationInputTokens: usage.cache_creation_input_tokens ?? 0,
      },
      hourTokens: usage?.cache_creation?.ephemeral_1h_input_tokens,
      // A stream that breaks off never counts its searches, though they were made.
      webSearches: usage?.server_tool_use?.web_search_requests || searches.length,
    };
  }
}
