import type { ContentBlock, SessionUpdate, ToolCallContent, ToolCallUpdate } from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import { headOf, tailOf } from '../../schema/basics/text.ts';
import { type Block, type ToolCall, textOf as textOfBlocks } from '../../schema/models/transcript.ts';

const MOST_CHARS = { message: 1_000_000, output: 200_000 };
/** Of messages and thoughts with no call in between. The latest are kept. */
const MOST_BLOCKS = 50;

/** An extension by which several agents send a command's output. */
const TerminalOutput = z.object({ data: z.string() });

export interface ReportedCall {
  /** Its fields as they were last reported. */
  fields: ToolCallUpdate;
  terminalOutput: string;
  /** As the transcript has it. Undefined until it is there. */
  recorded?: ToolCall;
  startedAt: number;
}

/** What an agent has reported during one prompt, as far as that is not in its transcript yet. */
export class Reports {
  /** Those that have no result yet, by the agent's id. */
  readonly calls = new Map<string, ReportedCall>();
  /** Its latest message, which becomes its answer. */
  lastMessage = '';
  /** The last chunk of that, unless it came in the middle of a sentence. An error may be appended in this way. */
  lastAddition = '';
  /** It has said nothing since its last call began. */
  isSilent = true;
  readonly #finished = new Set<string>();
  #blocks: Block[] = [];
  #messageId: string | null | undefined;

  /** Returns the text to show to watchers. */
  addChunk({ sessionUpdate, content, messageId }: SessionUpdate & { sessionUpdate: `agent_${string}_chunk` }): string {
    const text = headOf(textOf(content), MOST_CHARS.message);
    if (this.#blocks.length > MOST_BLOCKS) this.#blocks.shift();
    const last = this.#blocks.at(-1);
    if (sessionUpdate === 'agent_thought_chunk') {
      if (last?.type === 'thinking') last.thinking = headOf(last.thinking + text, MOST_CHARS.message);
      else this.#blocks.push({ type: 'thinking', thinking: text, signature: '' });
      return '';
    }
    const goesOn = last?.type === 'text' && messageId === this.#messageId;
    const block = goesOn ? last : { type: 'text' as const, text: '' };
    if (!goesOn) this.#blocks.push(block);
    const opensSentence = /[.!?\n]/.test(block.text.slice(-1)) || text.startsWith('\n');
    if (/\S/.test(text)) this.lastAddition = opensSentence ? text : '';
    if (block.text.length < MOST_CHARS.message) block.text += text;
    this.#messageId = messageId;
    if (/\S/.test(block.text)) Object.assign(this, { lastMessage: block.text, isSilent: false });
    return text;
  }

  /** What it has said and thought since the last time. */
  takeBlocks(): Block[] {
    return this.#blocks
      .splice(0)
      .filter((block) => /\S/.test(block.type === 'thinking' ? block.thinking : textOfBlocks([block])));
  }

  /** Undefined for late news of a call that has its result. `isNew` lets an agent use an id again. */
  noteCall(update: ToolCallUpdate, isNew: boolean): ReportedCall | undefined {
    const { toolCallId, _meta } = update;
    if (this.#finished.has(toolCallId) && !isNew) return undefined;
    if (!this.calls.has(toolCallId)) this.isSilent = true;
    const call = this.calls.get(toolCallId) ?? {
      fields: { toolCallId },
      terminalOutput: '',
      startedAt: performance.now(),
    };
    this.calls.set(toolCallId, call);
    this.#finished.delete(toolCallId);
    // A request for permission may have nothing where an earlier report had the call's input or its files.
    const isNews = ([name, value]: [string, unknown]): boolean =>
      value != null && !(name in call.fields && isEmpty(value));
    Object.assign(call.fields, Object.fromEntries(Object.entries(update).filter(isNews)));
    const output = TerminalOutput.safeParse(_meta?.terminal_output_delta ?? _meta?.terminal_output).data;
    if (output) call.terminalOutput = tailOf(call.terminalOutput + output.data, MOST_CHARS.output);
    return call;
  }

  finish({ fields: { toolCallId } }: ReportedCall): void {
    this.calls.delete(toolCallId);
    this.#finished.add(toolCallId);
  }
}

const isEmpty = (value: unknown): boolean => value instanceof Object && Object.keys(value).length === 0;

function textOf(content: ContentBlock): string {
  if (content.type === 'resource' && 'text' in content.resource) return content.resource.text;
  if (content.type === 'resource_link') return content.uri;
  return content.type === 'text' ? content.text : `[${content.type}]`;
}

const describe = (item: ToolCallContent): string[] =>
  item.type === 'content' ? [textOf(item.content)] : item.type === 'diff' ? [`Changed ${item.path}`] : [];

const McpResult = z.object({ result: z.object({ content: z.array(z.object({ text: z.string() })) }) });

/** Agents put a call's output in any of three places. */
export function outputOf({ fields: { rawOutput, content }, terminalOutput }: ReportedCall): string {
  if (typeof rawOutput === 'string') return rawOutput;
  const texts = McpResult.safeParse(rawOutput).data?.result.content.map(({ text }) => text);
  const shown = (texts ?? content?.flatMap(describe) ?? []).join('\n');
  return terminalOutput || shown || (rawOutput === undefined ? '' : JSON.stringify(rawOutput));
}
