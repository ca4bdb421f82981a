// Its version is pinned: those from 1.8 on need a newer Node than Muster does.
import { getDocumentProxy } from 'unpdf';
import { headOf } from '../../schema/basics/text.ts';

export interface PdfRequest {
  data: Uint8Array;
  first: number;
  last: number;
  most: { pages: number; chars: number };
  /** Whether the reader can ask for the pages that are left out. */
  canGoOn: boolean;
}

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;

const NO_TEXT = '[No text: the page is blank, scanned or drawn.]';

/** Text works with every provider, costs what its bytes say, and can never be a request that the API refuses. */
export async function pdfToText({ data, first, last, most, canGoOn }: PdfRequest): Promise<string> {
  const pdf = await open(data);
  const total = pdf.numPages;
  if (first > total) throw new Error(`it ends at page ${total}.`);
  const end = Math.min(last, total);
  const pages: string[] = [];
  let chars = 0;
  for (let number = first; number <= end && pages.length < most.pages; number++) {
    const text = await textOfPage(pdf, number);
    chars += text.length;
    if (chars > most.chars && pages.length > 0) break;
    pages.push(text.length > most.chars ? `${headOf(text, most.chars)}\n[page cut]` : text);
  }

  const next = first + pages.length;
  const parts = pages.every((text) => text === NO_TEXT)
    ? [`Pages ${first}-${next - 1} of ${total} have no text. They are probably scanned, and need an OCR program.`]
    : pages.map((text, index) => `[Page ${first + index} of ${total}]\n${text}`);
  if (next <= end)
    parts.push(
      canGoOn ? `[There is more. Go on with pages "${next}-${end}".]` : `[Pages ${next}-${end} are left out.]`,
    );
  return parts.join('\n\n');
}

async function open(data: Uint8Array): Promise<Pdf> {
  try {
    return await getDocumentProxy(new Uint8Array(data), { isEvalSupported: false });
  } catch (error) {
    const { name, message } = error as Error;
    throw new Error(
      name === 'PasswordException'
        ? 'it is an encrypted PDF that needs a password.'
        : `it is a damaged PDF. ${message}`,
    );
  }
}

async function textOfPage(pdf: Pdf, number: number): Promise<string> {
  try {
    const { items }: { items: { str?: string; hasEOL?: boolean }[] } = await (
      await pdf.getPage(number)
    ).getTextContent();
    const pieces = items.map(({ str = '', hasEOL }) => (hasEOL ? `${str}\n` : str));
    return pieces.join('').trim() || NO_TEXT;
  } catch (error) {
    return `[The page is damaged: ${(error as Error).message}]`;
  }
}
