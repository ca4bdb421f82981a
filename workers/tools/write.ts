import { z } from 'zod';
import { FilePath, statIfPresent, withOpened, withWritable } from './file-access.ts';
import { defineTool } from './tool.ts';

export const Write = defineTool({
  name: 'Write',
  kind: 'file',
  input: z.strictObject({ file_path: FilePath, content: z.string() }),
  run: ({ file_path, content }, { worktree }) =>
    withWritable(worktree, file_path, async (file) => {
      const existing = await statIfPresent(file.absolute);
      await withOpened(worktree, file, 'replace', (handle) => handle.writeFile(content));
      return { text: `${existing ? 'Replaced' : 'Created'} ${file.shown}.` };
    }),
});
