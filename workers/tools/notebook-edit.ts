import { isUtf8 } from 'node:buffer';
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { invalid } from '../../schema/basics/errors.ts';
import { RequiredLine } from '../../schema/basics/fields.ts';
import { convert } from '../documents/convert.ts';
import { assertAddsNoMarker, FilePath, withOpened, withWritable } from './file-access.ts';
import { isNotebook, wholeDocument } from './read-documents.ts';
import { defineTool } from './tool.ts';

const Input = z
  .strictObject({
    notebook_path: FilePath.refine(isNotebook, 'must end in .ipynb; use Edit for other files'),
    new_source: z.string().optional(),
    cell_id: RequiredLine.optional(),
    cell_type: z.enum(['code', 'markdown', 'raw']).optional(),
    edit_mode: z.enum(['replace', 'insert', 'delete']).optional(),
  })
  .superRefine((input, context) => {
    const mode = input.edit_mode ?? 'replace';
    for (const field of NEEDED[mode])
      if (input[field] === undefined)
        context.addIssue({ code: 'custom', path: [field], message: `is needed to ${mode}` });
  });

const NEEDED = {
  replace: ['cell_id', 'new_source'],
  insert: ['cell_type', 'new_source'],
  delete: ['cell_id'],
} as const;

export const NotebookEdit = defineTool({
  name: 'NotebookEdit',
  kind: 'file',
  onDemand: true,
  input: Input,
  access: ({ notebook_path }) => ({ kind: 'edit', path: notebook_path }),
  run: ({ notebook_path, new_source = '', cell_id, cell_type, edit_mode = 'replace' }, { worktree, signal }) =>
    withWritable(worktree, notebook_path, async (file) => {
      const failure = `${file.shown} was not changed`;
      const bytes = await withOpened(worktree, file, 'read', (handle, { size }) =>
        wholeDocument(handle, size, failure),
      );
      if (!isUtf8(bytes)) throw invalid(`${failure}: it is not valid UTF-8.`);
      const newId = randomBytes(4).toString('hex');
      const edit = { mode: edit_mode, cellId: cell_id, cellType: cell_type, source: new_source, newId };
      const text = await convert('notebookEdit', { ...edit, text: bytes.toString() }, { signal, failure });
      assertAddsNoMarker(file, bytes.toString(), text);
      await withOpened(worktree, file, 'replace', (handle) => handle.writeFile(text));

      if (edit_mode === 'replace') return { text: `Replaced cell ${cell_id} of ${file.shown}.` };
      const inserted = text.includes(`"${newId}"`) ? `cell ${newId}` : 'a cell';
      const done = edit_mode === 'delete' ? `Deleted cell ${cell_id} of` : `Inserted ${inserted} in`;
      return { text: `${done} ${file.shown}. The cell-N names of later cells have shifted.` };
    }),
});
