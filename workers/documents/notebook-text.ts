import { stripVTControlCharacters } from 'node:util';
import { headOf, tailOf } from '../../schema/basics/text.ts';
import { type Fields, isFields, nameOfCell, parseNotebook } from './notebook.ts';

/** For all the outputs of one cell. Both ends are kept, since a traceback ends with its cause. */
const OUTPUT_CHARS = 4_000;
const READABLE_TYPES = ['text/markdown', 'text/plain', 'text/latex', 'text/html'];

export function notebookToText(text: string): string {
  const { cells } = parseNotebook(text);
  return cells.length === 0 ? 'The notebook has no cells.' : cells.map(showCell).join('\n');
}

function showCell(cell: Fields, index: number): string {
  const outputs = Array.isArray(cell.outputs) ? cell.outputs.filter(isFields).map(showOutput).join('\n') : '';
  return [
    `<cell id="${nameOfCell(cell, index)}" type="${joined(cell.cell_type)}">`,
    joined(cell.source),
    ...(outputs === '' ? [] : ['<output>', bothEnds(stripVTControlCharacters(outputs)), '</output>']),
    '</cell>',
  ].join('\n');
}

function showOutput({ output_type, text, ename, evalue, traceback, data }: Fields): string {
  if (output_type === 'error')
    return [`${joined(ename)}: ${joined(evalue)}`, joined(traceback, '\n')].join('\n').trim();
  if (!isFields(data)) return joined(text).trimEnd();
  const readable = READABLE_TYPES.find((type) => type in data);
  const unshown = Object.keys(data).filter((type) => !readable || type.startsWith('image/'));
  return [...(readable ? [joined(data[readable])] : []), ...unshown.map((type) => `[${type}, not shown]`)].join('\n');
}

/** The format stores text whole, or as a list of lines. */
const joined = (value: unknown, between = ''): string =>
  [value]
    .flat()
    .filter((piece) => typeof piece === 'string')
    .join(between);

function bothEnds(text: string): string {
  if (text.length <= OUTPUT_CHARS) return text;
  const half = OUTPUT_CHARS / 2;
  return `${headOf(text, half)}\n[${text.length - OUTPUT_CHARS} characters left out]\n${tailOf(text, half)}`;
}
