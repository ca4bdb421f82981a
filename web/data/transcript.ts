import { LIMITS } from '../../schema/basics/limits.ts';
import type { Block, NumberedTurn, Turn } from '../../schema/models/transcript.ts';
import { inWords } from '../format.ts';
import { type Query, useQuery } from './query.ts';
import { useClient } from './session.ts';
import type { Member } from './team-log.ts';

export type ToolUse = Extract<Block, { type: 'tool_use' }>;
export type ToolResult = Extract<Block, { type: 'tool_result' }>;

/** One block of a turn, as it is shown: a call has its result with it. */
export interface Part {
  key: string;
  turn: number;
  role: Turn['role'];
  block: Block;
  result?: ToolResult;
  /** Where calls overlap, this can be many turns later. */
  resultTurn?: number;
  /** The step that the result came after, if that is a later one than the call's. */
  resultStep?: number;
}

/** An agent's turns from `from`, or an earlier one, to its last. Until those have come, it has the ones read before. */
export function useTurns(team: string, member: Member, from: number): Query<NumberedTurn[]> {
  const client = useClient();
  async function read(first: number, last: number, signal: AbortSignal): Promise<NumberedTurn[]> {
    const turns: NumberedTurn[] = [];
    if (last < first) return turns;
    const query = { cursor: String(first - 1), limit: Math.min(last - first + 1, LIMITS.pageSize) };
    for await (const turn of client.list('getTranscript', { team, agent: member.name, query, signal }))
      if (turns.push(turn as NumberedTurn) > last - first) break;
    return turns;
  }
  const query: Query<NumberedTurn[]> = useQuery(
    ['transcript', team, member.name],
    async (signal) => {
      // Only the last turn can still grow, so those before it need not be read again.
      const settled = query.value?.slice(0, -1) ?? [];
      const start = query.value?.[0]?.index ?? from;
      const [earlier, later] = await Promise.all([
        read(from, start - 1, signal),
        read(start + settled.length, Number.POSITIVE_INFINITY, signal),
      ]);
      return [...earlier, ...settled, ...later];
    },
    { revision: `${from} ${member.lastSeq} ${member.liveText !== ''}` },
  );
  return query;
}

export function partsOf(turns: NumberedTurn[]): Part[] {
  const parts: Part[] = [];
  const latestCalls = new Map<string, Part>();
  let latestStep: number | undefined;
  for (const { index: turn, steps, role, content } of turns) {
    latestStep = steps.at(-1) ?? latestStep;
    for (const [position, block] of content.entries()) {
      const call = block.type === 'tool_result' && latestCalls.get(block.tool_use_id);
      if (call) {
        Object.assign(call, {
          result: block,
          resultTurn: turn,
          resultStep: turn > call.turn + 1 ? latestStep : undefined,
        });
        continue;
      }
      if (block.type === 'thinking' && !block.thinking) continue;
      const part = { key: `${turn}.${position}`, turn, role, block };
      parts.push(part);
      if (block.type === 'tool_use') latestCalls.set(block.id, part);
    }
  }
  return parts;
}

export function outputOf({ content = '' }: ToolResult): string {
  if (typeof content === 'string') return content;
  return content.map((part) => (part.type === 'text' ? part.text : `(${inWords(part.type)})`)).join('\n');
}

/** What an agent was told. The tags are Muster's own: no one else's text can begin with them. */
export function toldIn(text: string): { kind: 'reminder' | 'words'; label: string; text: string } {
  const reminder = /^<system-reminder>\n(.*)\n<\/system-reminder>$/s.exec(text)?.[1];
  if (reminder !== undefined) return { kind: 'reminder', label: 'Muster', text: reminder };
  const [, from, type = '', content = text] =
    /^<team-mail from="([^"]+)" type="(\w+)"[^>]*>\n(.*)\n<\/team-mail>$/s.exec(text) ?? [];
  return { kind: 'words', label: from ? `${inWords(type)} from ${from}` : 'prompt', text: content };
}

const valuesIn = (value: unknown): string[] =>
  typeof value === 'object' && value !== null ? Object.values(value).flatMap(valuesIn) : [String(value)];

function textsOf({ role, block, result }: Part): string[] {
  switch (block.type) {
    case 'text': {
      if (role === 'assistant') return [block.text];
      const { label, text } = toldIn(block.text);
      return [label, text];
    }
    case 'thinking':
      return [block.thinking];
    case 'tool_use':
      return [block.name, ...valuesIn(block.input), result ? outputOf(result) : ''];
    case 'tool_result':
      return [outputOf(block)];
    default:
      return [];
  }
}

/** Finds these very characters, in either case. */
export const patternFor = (words: string): RegExp => new RegExp(words.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'giu');

export function partsWith(parts: Part[], words: string): Part[] {
  const pattern = patternFor(words);
  return parts.filter((part) => textsOf(part).some((text) => text.search(pattern) >= 0));
}
