import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { z } from 'zod';
import { assertRegularFile, FilePath, statIfPresent, withWritable } from './file-access.ts';
import { defineTool } from './tool.ts';

export const Write = defineTool({
  name: 'Write',
  kind: 'file',
  input: z.strictObject({ file_path: FilePath, content: z.string() }),
  run: ({ file_path, content }, { worktree }) =>
    withWritable(worktree, file_path, async (file) => {
      const existing = await statIfPresent(file.absolute);
      if (existing) assertRegularFile(existing, file);
      await mkdir(dirname(file.absolute), { recursive: true });
      await writeFile(file.absolute, content);
      return { text: `${existing ? 'Replaced' : 'Created'} ${file.shown}.` };
    }),
});
