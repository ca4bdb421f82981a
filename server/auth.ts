import { createHash, timingSafeEqual } from 'node:crypto';
import { MusterError } from '../schema/errors.ts';

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** The token in an Authorization header: a bearer token, or the password that git sends. */
export function tokenOf(authorization: string | undefined): string | undefined {
  const [, scheme, credentials = ''] = /^(bearer|basic) +(\S+)$/i.exec(authorization ?? '') ?? [];
  if (scheme?.toLowerCase() !== 'basic') return scheme && credentials;
  const pair = Buffer.from(credentials, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}

export function authenticate(given: string | undefined, adminToken: string): void {
  if (given === undefined) throw new MusterError('unauthorized', 'Send the token as "Authorization: Bearer TOKEN".');
  if (!timingSafeEqual(digest(given), digest(adminToken)))
    throw new MusterError('unauthorized', 'The token is not valid.');
}
