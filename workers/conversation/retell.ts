import { headOf, tailOf } from '../../schema/basics/text.ts';
import type { Block, Turn } from '../../schema/models/transcript.ts';

const LEAST_BYTES_EACH = 200;

export const bytesOf = (texts: string[]): number => texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);

/** Keeps both ends of a text, in about `bytes` of UTF-8. */
export function abridge(text: string, bytes: number, headShare = 0.5): string {
  const size = Buffer.byteLength(text);
  if (size <= bytes) return text;
  const kept = Math.floor((text.length * bytes) / size);
  const head = Math.floor(kept * headShare);
  return `${headOf(text, head)}\n[${text.length - kept} characters left out]\n${tailOf(text, kept - head)}`;
}

/** Abridges the longest texts first, so that the short ones stay whole. */
export function abridgeAll(texts: string[], bytes: number): string[] {
  const sizes = texts.map((text) => Buffer.byteLength(text)).sort((a, b) => a - b);
  let left = bytes;
  for (const [place, size] of sizes.entries()) {
    const share = left / (sizes.length - place);
    if (size > share) return texts.map((text) => abridge(text, Math.max(share, LEAST_BYTES_EACH)));
    left -= size;
  }
  return texts;
}

export function retellBlock(block: Block): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'tool_use') return `[call] ${block.name} ${JSON.stringify(block.input)}`;
  if (block.type === 'tool_result') {
    const { content = '' } = block;
    const text = typeof content === 'string' ? content : (content as Block[]).map(retellBlock).join('\n');
    return `[${block.is_error ? 'error' : 'result'}] ${text}`;
  }
  return block.type.endsWith('thinking') ? '' : `[${block.type}]`;
}

/** A conversation as plain text of about `bytes`. What has to go is taken from the earlier middle. */
export function retell(turns: readonly Turn[], bytes: number): string {
  const pieces = turns.flatMap(({ role, content }) => [`## ${role}`, ...content.map(retellBlock).filter(Boolean)]);
  return abridge(abridgeAll(pieces, bytes * 0.9).join('\n'), bytes, 0.25);
}

/** The shared blocks and the situation that follows them are told afresh after a restart. */
export function withoutOpening(turns: readonly Turn[], { sharedBlocks }: { sharedBlocks: number }): Turn[] {
  return turns.map(({ role, content }, place) => ({
    role,
    content: place === 0 ? content.slice(sharedBlocks + 1) : content,
  }));
}
