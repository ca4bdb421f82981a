// What changed within a line, so that it can be marked, and found in a line that is too long to show whole.
import { diffChars, diffWordsWithSpace } from 'diff';
import { headOf, tailOf } from '../../schema/basics/text.ts';
import type { DiffLine } from './diff-lines.ts';

export interface Part {
  text: string;
  /** With no text, it is the place of something that only the other side has. */
  isChanged: boolean;
}

export const LONG_LINE_CHARS = 500;
/** Past these, all from the first difference to the last counts as changed. */
const MOST = { comparedChars: 200_000, edits: 100 };

/** For each removed line the added one that took its place, and the other way round. */
export function counterparts(lines: DiffLine[]): Map<DiffLine, DiffLine> {
  const pairs = new Map<DiffLine, DiffLine>();
  let run: DiffLine[] = [];
  const endRun = (): void => {
    let [removed, added] = [run.filter(({ kind }) => kind === 'removed'), run.filter(({ kind }) => kind === 'added')];
    // Which goes with which is then a guess, worth making only where a change could not be found otherwise.
    const isLong = ({ text }: DiffLine): boolean => text.length > LONG_LINE_CHARS;
    if (removed.length !== added.length) [removed, added] = [removed.filter(isLong), added.filter(isLong)];
    for (const [position, before] of removed.entries()) {
      const after = added[position];
      if (after) pairs.set(before, after).set(after, before);
    }
    run = [];
  };
  for (const line of lines) {
    if (line.kind === 'same' || (line.kind === 'hunk' && line.text.startsWith('@@'))) endRun();
    else run.push(line);
  }
  endRun();
  return pairs;
}

/** `text` in parts, of which those that `other` lacks are changed. */
export function partsOf(text: string, other: string | undefined): Part[] {
  if (other === undefined) return [{ text, isChanged: false }];
  const shared = Math.min(text.length, other.length);
  let [start, end] = [0, 0];
  while (start < shared && text[start] === other[start]) start += 1;
  while (start + end < shared && text.at(-1 - end) === other.at(-1 - end)) end += 1;
  const [head, tail] = [headOf(text, start), tailOf(text, end)];
  const middleOf = (whole: string): string => whole.slice(head.length, whole.length - tail.length);
  return [
    { text: head, isChanged: false },
    ...compare(middleOf(text), middleOf(other)),
    { text: tail, isChanged: false },
  ].filter((part) => part.isChanged || part.text !== '');
}

function compare(text: string, other: string): Part[] {
  if (text === other) return [];
  const length = Math.max(text.length, other.length);
  const limit = { maxEditLength: MOST.edits };
  // A long line may have no spaces, and a short one reads better by words.
  const changes =
    length <= MOST.comparedChars &&
    ((length > LONG_LINE_CHARS && diffChars(other, text, limit)) || diffWordsWithSpace(other, text, limit));
  if (!changes) return [{ text, isChanged: true }];
  return changes
    .filter(({ removed }, position) => !(removed && changes[position + 1]?.added))
    .map(({ value, added, removed }) => ({ text: removed ? '' : value, isChanged: added || removed }));
}

/** The line, or of a long one what lies around its first change. */
export function excerptOf(text: string, other: string | undefined): string {
  if (text.length <= LONG_LINE_CHARS) return text;
  const [first, second] = partsOf(text, other);
  const start = Math.max(0, (first && second && !first.isChanged ? first.text.length : 0) - LONG_LINE_CHARS / 2);
  const rest = tailOf(text, text.length - start);
  return `${start > 0 ? '…' : ''}${headOf(rest, LONG_LINE_CHARS)}${rest.length > LONG_LINE_CHARS ? '…' : ''}`;
}
