import { domainToASCII } from 'node:url';
import { EVERY_HOST, parseHostRule } from '../../schema/project/allowed-host.ts';
import { ruleForUrl } from '../../workspace/network/host-rules.ts';
import { matchesWildcards } from './command-patterns.ts';

const PREFIX = /^\s*domain\s*:/i;

/** Spelled as a URL spells its host. */
const domainOf = (pattern: string): string =>
  pattern
    .replace(PREFIX, '')
    .trim()
    .toLowerCase()
    .replace(/\.$/, '')
    .replace(/[^.:]+/g, (label) => (/\P{ASCII}/u.test(label) ? domainToASCII(label) : label));

/** After `domain:` stands what an entry of `allowedHosts` may be, and it means the same. */
export function domainCovers(pattern: string, url: URL): boolean {
  const domain = domainOf(pattern);
  const rule = parseHostRule(domain);
  return PREFIX.test(pattern) && (domain === EVERY_HOST || (rule !== null && ruleForUrl([rule], url) !== undefined));
}

/** A deny or ask rule also holds with no `domain:`, with a star anywhere, or as a whole URL. */
export function domainCatches(pattern: string, url: URL): boolean {
  const domain = domainOf(pattern);
  return (
    domainCovers(`domain:${domain}`, url) ||
    [url.hostname, url.origin, url.href.toLowerCase()].some((text) => matchesWildcards(domain, text))
  );
}
