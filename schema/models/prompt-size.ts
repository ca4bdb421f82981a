import type { Block, Preamble } from './transcript.ts';

/** About what the API charges for the largest image that Read passes on. */
const IMAGE_BYTES = 16_000;
/** Code and JSON take a token for about three bytes, and nothing but padding goes past six. */
export const BYTES_PER_TOKEN = { usual: 3, most: 6 };
/** What the API adds to a prompt that declares tools. */
const HIDDEN_TOKENS = 600;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

export function sizeOf(blocks: readonly Block[]): number {
  let bytes = 0;
  for (const block of blocks) {
    if (block.type === 'image') bytes += IMAGE_BYTES;
    else if (block.type === 'tool_result' && Array.isArray(block.content))
      bytes += bytesOf({ ...block, content: [] }) + sizeOf(block.content as Block[]);
    else bytes += bytesOf(block);
  }
  return bytes;
}

export const sizeOfTools = ({ tools, loaded = [] }: Preamble): number => bytesOf(tools) + bytesOf(loaded);
export const sizeOfPreamble = (preamble: Preamble): number => sizeOfTools(preamble) + bytesOf(preamble.system);

/** What the endpoint counted for a conversation when it had this many bytes. */
export interface Measure {
  tokens: number;
  bytes: number;
}

/** Some endpoints count only what they had not cached, or nothing, so their figure is believed only so far. */
export function likelyTokens(bytes: number, measure: Measure | null): number {
  const counted = (measure?.tokens ?? 0) + (bytes - (measure?.bytes ?? 0)) / BYTES_PER_TOKEN.usual;
  return Math.ceil(Math.max(counted, bytes / BYTES_PER_TOKEN.most));
}

/** An upper bound: no token is shorter than a byte, and in Muster's own manuals none averages under two. */
export function mostTokens(bytes: number, measure: Measure | null, preamble: Preamble): number {
  if (measure && measure.tokens > 0) return measure.tokens + bytes - measure.bytes;
  return HIDDEN_TOKENS + bytes - Math.floor(bytesOf(preamble.tools) / 2);
}
