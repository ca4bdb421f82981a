export type Fields = Record<string, unknown>;

export interface Notebook extends Fields {
  cells: Fields[];
}

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function parseNotebook(text: string): Notebook {
  let notebook: unknown;
  try {
    notebook = JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch (error) {
    throw new Error(`it is not valid JSON. ${(error as Error).message}`);
  }
  if (!isFields(notebook) || !Array.isArray(notebook.cells) || !notebook.cells.every(isFields))
    throw new Error('it has no list of cells, as a notebook of format 4 does.');
  return { ...notebook, cells: notebook.cells };
}

/** Cells have had ids since format 4.5. One without goes by its place, counted from 0. */
export const nameOfCell = ({ id }: Fields, index: number): string =>
  typeof id === 'string' && id !== '' ? id : `cell-${index}`;
