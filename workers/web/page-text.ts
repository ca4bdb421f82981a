import { isUtf8 } from 'node:buffer';
import { invalid } from '../../schema/basics/errors.ts';
import { convert } from '../documents/convert.ts';
import type { Download } from './download.ts';

const PDF_LIMITS = { pages: 300, chars: 1_000_000 };
const BYTE_ORDER_MARKS = [
  ['efbbbf', 'utf-8'],
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
] as const;

/** Servers often name the wrong type or none, so the bytes decide what is text. */
export async function textOfDownload({ url, contentType, body }: Download, signal: AbortSignal): Promise<string> {
  const failure = `${url.href} cannot be read`;
  if (body.toString('latin1', 0, 5) === '%PDF-') {
    const request = { data: body, first: 1, last: Number.POSITIVE_INFINITY, most: PDF_LIMITS, canGoOn: false };
    return convert('pdf', request, { signal, failure });
  }
  const type = contentType.split(';', 1)[0]?.trim().toLowerCase() ?? '';
  const isHtml = type
    ? /^(text\/html|application\/xhtml\+xml)$/.test(type)
    : /^\s*</.test(body.toString('utf8', 0, 99));
  const text = decode(body, contentType, isHtml || type.endsWith('xml'));
  if (/^(image|audio|video|font)\/(?!svg)/.test(type) || text.slice(0, 4_096).includes('\0'))
    throw invalid(`${failure}: it is ${type || 'binary data'} of ${body.length} bytes, and not text.`);
  return isHtml ? convert('html', { html: text, url: url.href }, { signal, failure }) : text;
}

/** In a browser's order: a byte-order mark, the header, the document's own word, and then a guess. */
function decode(body: Buffer, contentType: string, isMarkup: boolean): string {
  const start = isMarkup ? body.toString('latin1', 0, 2_048) : '';
  const labels = [
    BYTE_ORDER_MARKS.find(([mark]) => body.toString('hex', 0, 3).startsWith(mark))?.[1],
    /charset\s*=\s*["']?([\w-]+)/i.exec(contentType)?.[1],
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    /<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?(?!utf-16)([\w-]+)/i.exec(start)?.[1],
  ];
  const decoder = new TextDecoder(labels.find(isKnownCharset) ?? (isUtf8(body) ? 'utf-8' : 'windows-1252'));
  // Unless it streams, Node 20 reads windows-1252 as Latin-1, and loses its quotes, dashes and euro sign.
  return decoder.decode(body, { stream: true }) + decoder.decode();
}

function isKnownCharset(label: string | undefined): boolean {
  try {
    return label !== undefined && new TextDecoder(label).encoding !== '';
  } catch (error) {
    if (error instanceof RangeError) return false;
    throw error;
  }
}
