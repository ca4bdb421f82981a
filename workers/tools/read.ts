import type { FileHandle } from 'node:fs/promises';
import { z } from 'zod';
import { invalid } from '../../schema/basics/errors.ts';
import { encodingOf, headOf } from '../../schema/basics/text.ts';
import { Amount, FilePath, withOpened, withReadable } from './file-access.ts';
import { assertImageFits, imageResult, mediaTypeOf } from './image.ts';
import { isNotebook, isPdf, Pages, PDF_PAGES, readNotebook, readPdf } from './read-documents.ts';
import { defineTool } from './tool.ts';

const CHUNK_BYTES = 65_536;
const LINE_CHARS = 2_000;
const limits = { lines: 2_000, chars: 50_000, lineChars: LINE_CHARS, pages: PDF_PAGES };

export const Read = defineTool({
  name: 'Read',
  kind: 'read',
  limits,
  input: z.strictObject({
    file_path: FilePath,
    offset: Amount.optional(),
    limit: Amount.min(1).optional(),
    pages: Pages.optional(),
  }),
  run: ({ file_path, offset, limit, pages }, { worktree, signal }) =>
    withReadable(worktree, file_path, (file) =>
      withOpened(worktree, file, 'read', async (handle, stats) => {
        if (stats.size === 0) return { text: `${file.shown} is empty.` };
        const first = await readAt(handle, 0, Math.min(stats.size + 1, CHUNK_BYTES));
        const start = first.subarray(0, 4_096);
        const document = { shown: file.shown, handle, size: stats.size, signal };
        if (isPdf(file.shown, start)) {
          if ((offset ?? 0) > 1 || limit) throw invalid(`${file.shown} is a PDF. Use pages, not offset and limit.`);
          return { text: await readPdf(document, limits.chars, pages) };
        }
        if (pages) throw invalid(`${file.shown} is not a PDF, so it has no pages.`);
        if (mediaTypeOf(start)) {
          assertImageFits(file.shown, stats.size);
          return imageResult(file.shown, await readAt(handle, 0, stats.size));
        }

        const encoding = encodingOf(start);
        if (encoding === 'utf-8' && looksBinary(start))
          throw invalid(`${file.shown} is a binary file of ${stats.size} bytes.`);
        const notebook = isNotebook(file.shown) ? await readNotebook(document, encoding) : null;
        const lines =
          notebook && 'text' in notebook
            ? [notebook.text.split('\n')]
            : linesOf(first.length === stats.size ? [first] : chunksOf(handle, signal), encoding);
        const page = await readPage(lines, offset || 1, Math.min(limit ?? limits.lines, limits.lines));
        return { text: notebook && 'problem' in notebook ? `[${notebook.problem}]\n${page}` : page };
      }),
    ),
});

async function readAt(handle: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

async function* chunksOf(handle: FileHandle, signal: AbortSignal): AsyncGenerator<Buffer> {
  for (let position = 0; ; ) {
    signal.throwIfAborted();
    const chunk = await readAt(handle, position, CHUNK_BYTES);
    if (chunk.length === 0) return;
    position += chunk.length;
    yield chunk;
  }
}

/** A stray control byte does not make a text unreadable. */
function looksBinary(start: Buffer): boolean {
  let count = 0;
  for (const byte of start) if (byte < 9) count += 1;
  return count > Math.max(8, start.length / 50);
}

/** Holds no more of a line than can be shown, however long it is. */
async function* linesOf(chunks: AsyncIterable<Buffer> | Buffer[], encoding: string): AsyncGenerator<string[]> {
  const decoder = new TextDecoder(encoding);
  let partial = '';
  for await (const chunk of chunks) {
    const lines = (partial + decoder.decode(chunk, { stream: true })).split('\n');
    partial = headOf(lines.pop() ?? '', LINE_CHARS + 2);
    yield lines;
  }
  partial += decoder.decode();
  if (partial !== '') yield [partial];
}

async function readPage(batches: AsyncIterable<string[]> | string[][], first: number, count: number): Promise<string> {
  const page: string[] = [];
  let number = 0;
  let chars = 0;
  for await (const lines of batches) {
    for (const raw of lines) {
      if (++number < first) continue;
      const line = raw.replace(/\r$/, '');
      const shown = `${number}\t${line.length > LINE_CHARS ? `${headOf(line, LINE_CHARS)} [line cut]` : line}`;
      chars += shown.length + 1;
      if (page.length === count || chars > limits.chars)
        return `${page.join('\n')}\n[There is more. Go on with offset ${number}.]`;
      page.push(shown);
    }
  }
  return page.length > 0 ? page.join('\n') : `The file ends at line ${number}, before offset ${first}.`;
}
