import { noticeBlocks } from '../../prompts/index.ts';
import { kindOfBlock } from '../../prompts/project-files.ts';
import type { Turn } from '../../schema/models/transcript.ts';
import { abridge, abridgeAll, retellBlock } from './retell.ts';

/** Of the room in the window. Together with a new opening, they leave most of it free. */
export const SHARES = { summary: 0.1, briefs: 0.12, results: 0.12, mail: 0.08 };
/** However large the window, more of these would only cost money at every later step. */
const MOST_BYTES = 200_000;
const AFTER_RESTART = { share: 0.8, leastBytes: 4_000 };

export interface OldConversation {
  turns: readonly Turn[];
  summary: string;
  briefs: string[];
  roomBytes: number;
}

/** What a restarted conversation is told of the old one: the summary, the brief, and all that has had no answer yet. */
export function carryOverOf({ turns, summary, briefs, roomBytes }: OldConversation): string[] {
  const bytesFor = (part: keyof typeof SHARES): number => Math.min(MOST_BYTES, roomBytes * SHARES[part]);
  const unanswered = turns.at(-1)?.role === 'user' ? (turns.at(-1)?.content ?? []) : [];
  const calls = turns.at(-2)?.content.filter(({ type }) => type === 'tool_use') ?? [];
  const results = unanswered
    .filter(({ type }) => type === 'tool_result')
    .flatMap((result, place) => [calls[place], result].flatMap((block) => (block ? [retellBlock(block)] : [])));
  // Instructions come again with the next touch. A skill that has just been loaded would not.
  const news = unanswered.flatMap((block) =>
    block.type === 'text' && kindOfBlock(block.text) !== 'instructions' ? [block.text] : [],
  );
  const answered = briefs.filter((text) => !news.includes(text));
  const texts = abridgeAll([...answered, ...news], bytesFor('briefs') + bytesFor('mail'));
  return [
    ...noticeBlocks({ kind: 'summary', summary: abridge(summary, 2 * bytesFor('summary')) }),
    ...(results.length === 0
      ? []
      : noticeBlocks({ kind: 'unread-results', results: abridgeAll(results, bytesFor('results')).join('\n') })),
    ...markAsRepeated(texts.slice(0, answered.length)),
    ...texts.slice(answered.length),
  ];
}

/** Unmarked, a message that has been acted on would read as if it had just come. */
function markAsRepeated(briefs: string[]): string[] {
  if (briefs.length === 0) return [];
  return [...noticeBlocks({ kind: 'briefs-begin' }), ...briefs, ...noticeBlocks({ kind: 'briefs-end' })];
}

/** The first turn after a restart cannot be compacted, so what has come meanwhile must fit in it as it is. */
export function fitAfterRestart(news: string[], freeBytes: number): string[] {
  return abridgeAll(news, Math.max(freeBytes * AFTER_RESTART.share, AFTER_RESTART.leastBytes));
}
