import { type KeyboardEvent, type ReactNode, type RefObject, useEffect, useMemo, useRef, useState } from 'react';
import { type Part, partsWith, patternFor } from '../data/transcript.ts';

/** One letter can be in the page many thousand times. */
const MOST_HIGHLIGHTS = 2_000;

export interface Search {
  /** Undefined until the whole transcript has been read. */
  matches?: Part[];
  current?: Part;
  /** It changes whenever the current match is to be brought into view. */
  visit: string;
  step(by: 1 | -1): void;
}

export function useSearch(words: string, parts: Part[] | undefined): Search {
  const [chosen, setChosen] = useState({ words, key: '', steps: 0 });
  const matches = useMemo(() => (words && parts ? partsWith(parts, words) : undefined), [words, parts]);
  const current = matches?.find(({ key }) => chosen.words === words && key === chosen.key) ?? matches?.[0];
  function step(by: 1 | -1): void {
    const next = current && matches?.at((matches.indexOf(current) + by) % matches.length);
    if (next) setChosen({ words, key: next.key, steps: chosen.steps + 1 });
  }
  return { matches, current, visit: `${current?.key} ${chosen.steps} ${words}`, step };
}

interface BarProps {
  words: string;
  onWords(words: string): void;
  search: Search;
}

export function SearchBar({ words, onWords, search: { matches, current, step } }: BarProps): ReactNode {
  const onKeyDown = ({ key, shiftKey, nativeEvent }: KeyboardEvent): void => {
    if (key === 'Enter' && !nativeEvent.isComposing) step(shiftKey ? -1 : 1);
  };
  const outcome = current ? `${(matches?.indexOf(current) ?? 0) + 1} of ${matches?.length}` : 'No matches';
  return (
    <>
      <input
        type="search"
        className="small"
        aria-label="Search the transcript"
        placeholder="Search the transcript"
        value={words}
        onChange={({ target }) => onWords(target.value)}
        onKeyDown={onKeyDown}
      />
      <small role="status">{words && (matches ? outcome : 'Reading…')}</small>
      {current && (
        <>
          <button type="button" className="small" aria-label="Previous match" onClick={() => step(-1)}>
            ↑
          </button>
          <button type="button" className="small" aria-label="Next match" onClick={() => step(1)}>
            ↓
          </button>
        </>
      )}
    </>
  );
}

function* rangesIn(element: Element, words: string): Generator<Range> {
  const pattern = patternFor(words);
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (texts.nextNode())
    for (const { index, 0: found } of texts.currentNode.nodeValue?.matchAll(pattern) ?? []) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + found.length);
      yield range;
    }
}

/** Paints the words wherever they are in the view, and at each visit scrolls to the first of them in the current match. */
export function useHighlights(scroller: RefObject<HTMLElement | null>, words: string, visit: string): void {
  const visited = useRef('');
  useEffect(() => {
    const view = scroller.current;
    if (!words) visited.current = '';
    if (!view || !words) return;
    const highlight = new Highlight();
    const match = view.querySelector('.match');
    for (const part of [match ?? [], ...view.querySelectorAll('.part:not(.match)')].flat())
      for (const range of rangesIn(part, words)) {
        if (highlight.size >= MOST_HIGHLIGHTS) break;
        highlight.add(range);
      }
    CSS.highlights.set('sought', highlight);

    if (match && visited.current !== visit) {
      visited.current = visit;
      const [found = match] = rangesIn(match, words);
      view.scrollTop += found.getBoundingClientRect().top - view.getBoundingClientRect().top - view.clientHeight / 3;
    }
    return () => void CSS.highlights.delete('sought');
  });
}
