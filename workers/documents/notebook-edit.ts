import { listSome } from '../../schema/basics/text.ts';
import { JsonText } from './json-splice.ts';
import { type Fields, type Notebook, nameOfCell, parseNotebook } from './notebook.ts';

export interface CellEdit {
  text: string;
  mode: 'replace' | 'insert' | 'delete';
  cellId?: string;
  cellType?: 'code' | 'markdown' | 'raw';
  source: string;
  /** For an inserted cell. */
  newId: string;
}

const NOT_RUN = { execution_count: null, outputs: [] };

/** The notebook's new text, in which every byte outside the change is as it was. */
export function editNotebook({ text, mode, cellId, cellType, source, newId }: CellEdit): string {
  const notebook = parseNotebook(text);
  const index = cellId === undefined ? -1 : indexOfCell(notebook, cellId);
  const json = new JsonText(text);
  const lines = source.match(/[^\n]*\n|[^\n]+/g) ?? [];

  if (mode === 'delete') json.remove(['cells'], index);
  else if (mode === 'insert') {
    const fields = { ...(cellType === 'code' && NOT_RUN), ...(hasIds(notebook) && { id: newId }) };
    json.insert(['cells'], index + 1, sorted({ ...fields, cell_type: cellType, metadata: {}, source: lines }));
  } else {
    const [path, old] = [['cells', index], notebook.cells[index] ?? {}];
    const type = cellType ?? old.cell_type;
    json.set(path, 'source', typeof old.source === 'string' ? source : lines);
    if (type !== old.cell_type) json.set(path, 'cell_type', type);
    // Outputs belong to the old source. The format allows them in code cells only, and attachments everywhere else.
    for (const [key, value] of Object.entries(NOT_RUN)) {
      if (type === 'code') json.set(path, key, value);
      else if (key in old) json.remove(path, key);
    }
    if (type === 'code' && 'attachments' in old) json.remove(path, 'attachments');
  }
  return json.text;
}

function indexOfCell({ cells }: Notebook, cellId: string): number {
  const named = cells.flatMap(({ id }, index) => (id === cellId ? [index] : []));
  if (named.length > 1)
    throw new Error(`several cells have the id ${cellId}. Name one of ${listSome(named.map((at) => `cell-${at}`))}.`);
  const index = named[0] ?? Number(/^cell-(\d+)$/.exec(cellId)?.[1]);
  if (index < cells.length) return index;
  throw new Error(`it has no cell ${cellId}. Its cells are: ${listSome(cells.map(nameOfCell)) || 'none'}.`);
}

/** An id makes a notebook of an older format invalid. */
const hasIds = ({ nbformat, nbformat_minor }: Notebook): boolean => Number(nbformat) > 4 || Number(nbformat_minor) >= 5;

const sorted = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1)));
