import { z } from 'zod';
import { addedMarkers } from '../secrets/markers.ts';
import { assertAddsNoMarker, FilePath, statIfPresent, withOpened, withWritable } from './file-access.ts';
import { defineTool } from './tool.ts';

const MOST_COMPARED_BYTES = 16 * 1024 * 1024;

export const Write = defineTool({
  name: 'Write',
  kind: 'file',
  input: z.strictObject({ file_path: FilePath, content: z.string() }),
  run: ({ file_path, content }, { worktree }) =>
    withWritable(worktree, file_path, async (file) => {
      const existing = await statIfPresent(file.absolute);
      if (addedMarkers('', content).length > 0) {
        const isComparable = existing !== null && existing.size <= MOST_COMPARED_BYTES;
        const before = isComparable
          ? await withOpened(worktree, file, 'read', (handle) => handle.readFile('utf8'))
          : '';
        assertAddsNoMarker(file, before, content);
      }
      await withOpened(worktree, file, 'replace', (handle) => handle.writeFile(content));
      return { text: `${existing ? 'Replaced' : 'Created'} ${file.shown}.` };
    }),
});
