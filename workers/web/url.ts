import { parseHostRule } from '../../schema/project/allowed-host.ts';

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
