// Lines of a known width on screen, where a character takes no column, one or two.
import stringWidth from 'string-width';
import { headOf } from '../../schema/basics/text.ts';
import type { Paint, Style } from './output.ts';

export type Span = [style: Style | null, text: string];

const graphemes = new Intl.Segmenter();
/** No terminal is wider, and measuring a model's whole answer would be slow. */
const MOST_CHARS = 2_000;

export function fit(whole: string, width: number): string {
  const text = headOf(whole, MOST_CHARS);
  if (text === whole && stringWidth(text) <= width) return text;
  let [kept, used] = ['', 0];
  for (const { segment } of graphemes.segment(text)) {
    used += stringWidth(segment);
    if (used >= width) break;
    kept += segment;
  }
  return width < 1 ? '' : `${kept}…`;
}

export function fill(text: string, width: number): string {
  const fitted = fit(text, width);
  return fitted + ' '.repeat(Math.max(0, width - stringWidth(fitted)));
}

/** Joins spans, and cuts the line at `width`. */
export function lineOf(spans: Span[], width: number, paint: Paint): string {
  let [line, room] = ['', width];
  for (const [style, text] of spans) {
    const fitted = fit(text, room);
    line += paint(style, fitted);
    room -= stringWidth(fitted);
    if (fitted !== text) break;
  }
  return line.trimEnd();
}
