import { type IncomingMessage, request as requestHttp } from 'node:http';
import { request as requestHttps } from 'node:https';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import { brotliDecompress, gunzip, inflate } from 'node:zlib';
import { describeError, invalid, systemCode } from '../../schema/basics/errors.ts';
import { clip } from '../../schema/basics/text.ts';
import { parseHostRule } from '../../schema/project/host-rule.ts';
import { VERSION } from '../../schema/version.ts';
import { TimedOut, withTimeout } from '../../workspace/async/timeout.ts';
import { addressRefusal, guardedLookup, type Resolver } from '../../workspace/network/addresses.ts';
import { ruleForUrl, withoutBrackets } from '../../workspace/network/host-rules.ts';

export const DOWNLOAD_LIMITS = { bytes: 10 * 1024 * 1024, ms: 30_000, redirects: 5 };

export interface DownloadOptions {
  allowedHosts: string[];
  signal: AbortSignal;
  limits?: typeof DOWNLOAD_LIMITS;
  resolve?: Resolver;
}

export interface Download {
  url: URL;
  contentType: string;
  body: Buffer;
  mayBeKept: boolean;
}

const HEADERS = {
  'user-agent': `Muster/${VERSION}`,
  accept: 'text/markdown, text/html;q=0.9, */*;q=0.8',
  'accept-encoding': 'gzip, br',
};
const REDIRECTS = [301, 302, 303, 307, 308];
const DECOMPRESSORS = new Map<string, (body: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>>([
  ['gzip', promisify(gunzip)],
  ['x-gzip', promisify(gunzip)],
  ['deflate', promisify(inflate)],
  ['br', promisify(brotliDecompress)],
]);

/** Gets a URL. A redirect to another site is handed back, since permission was given for this one only. */
export async function download(url: URL, options: DownloadOptions): Promise<Download | { movedTo: URL }> {
  const { signal, limits = DOWNLOAD_LIMITS } = options;
  try {
    return await withTimeout({ ms: limits.ms, signal }, (signal) => follow(url, { ...options, limits, signal }));
  } catch (error) {
    signal.throwIfAborted();
    const problem = error instanceof TimedOut ? `it took over ${limits.ms / 1000} s` : describeError(error);
    throw invalid(`${url.href} could not be fetched: ${problem}.`);
  }
}

async function follow(
  start: URL,
  options: DownloadOptions & { limits: typeof DOWNLOAD_LIMITS },
): Promise<Download | { movedTo: URL }> {
  const { redirects, bytes } = options.limits;
  for (let url = start, hops = 0; hops <= redirects; hops++) {
    const response = await get(url, options);
    try {
      const { statusCode = 0, headers } = response;
      if (statusCode >= 200 && statusCode < 300) {
        const mayBeKept = !/no-store|no-cache/i.test(headers['cache-control'] ?? '');
        return { url, contentType: headers['content-type'] ?? '', body: await bodyOf(response, bytes), mayBeKept };
      }
      if (!REDIRECTS.includes(statusCode) || !headers.location) throw new Error(`the server answered ${statusCode}`);
      // Node reads a header as Latin-1, and servers write this one in UTF-8.
      const location = Buffer.from(headers.location, 'latin1').toString();
      const target = parseWebUrl(location, url);
      if (!target) throw new Error(`it redirects to what WebFetch does not take, ${clip(location, MOST_URL_CHARS)}`);
      if (!isSameSite(url, target)) return { movedTo: target };
      url = target;
    } finally {
      response.destroy();
    }
  }
  throw new Error(`it redirects more than ${redirects} times`);
}

const isSameSite = (from: URL, to: URL): boolean =>
  from.origin === to.origin || (from.host === to.host && to.protocol === 'https:');

/** Every request has a connection of its own, so none can use one that was opened with another team's rights. */
function get(url: URL, { allowedHosts, signal, resolve }: DownloadOptions): Promise<IncomingMessage> {
  const rules = allowedHosts.flatMap((text) => parseHostRule(text) ?? []);
  const rule = ruleForUrl(rules, url);
  const host = withoutBrackets(url.hostname);
  // An address is not looked up, so the lookup's guard would never see it.
  const refusal = isIP(host) ? addressRefusal(host, host, rule) : null;
  if (refusal) throw new Error(refusal);
  const request = url.protocol === 'https:' ? requestHttps : requestHttp;
  return new Promise((answered, failed) => {
    request(url, { agent: false, headers: HEADERS, lookup: guardedLookup(rule, resolve), signal }, answered)
      .on('error', failed)
      .on('close', () => failed(new Error('the connection closed with no answer')))
      .end();
  });
}

async function bodyOf(response: IncomingMessage, mostBytes: number): Promise<Buffer> {
  const tooLarge = (): Error => new Error(`it has more than ${mostBytes} bytes`);
  if (Number(response.headers['content-length']) > mostBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response) {
    bytes += chunk.length;
    if (bytes > mostBytes) throw tooLarge();
    chunks.push(chunk);
  }
  const body = Buffer.concat(chunks);
  const decompress = DECOMPRESSORS.get(response.headers['content-encoding']?.toLowerCase() ?? '');
  if (!decompress || bytes === 0) return body;
  return decompress(body, { maxOutputLength: mostBytes }).catch((error: unknown) => {
    if (systemCode(error) === 'ERR_BUFFER_TOO_LARGE') throw tooLarge();
    throw new Error(`its compression is damaged (${describeError(error)})`);
  });
}

export const MOST_URL_CHARS = 4_000;

/** A URL that may be fetched, with its host in the one spelling that rules are compared with. Null for any other. */
export function parseWebUrl(text: string, base?: URL): URL | null {
  if (text.length > MOST_URL_CHARS || !URL.canParse(text, base?.href)) return null;
  const url = new URL(text, base);
  if (!['http:', 'https:'].includes(url.protocol) || url.username || url.password) return null;
  url.hostname = url.hostname.replace(/\.$/, '');
  url.hash = '';
  // A URL's host may hold a star, which `remember` would turn into a wildcard.
  return parseHostRule(url.hostname)?.isWildcard === false ? url : null;
}
