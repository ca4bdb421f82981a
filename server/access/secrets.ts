import { createHmac, hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Store } from '../../store/store.ts';
import { findLiveToken, grantOf } from '../../store/tokens.ts';
import { ADMIN, type Principal } from './principal.ts';

/** Lets secret scanners recognise a token, and spares the database a look-up for anything else. */
const PREFIX = 'muster_';

export const hashOf = (text: string): string => hash('sha256', text);

export const newSalt = (): string => randomBytes(32).toString('base64url');

/** Derived, so that a repeated request gets the same secret although none is stored. That takes all three parts. */
export const deriveSecret = (adminToken: string, salt: string, requestKey: string): string =>
  PREFIX + createHmac('sha256', adminToken).update(`${salt} ${requestKey}`).digest('base64url');

/** The token in an Authorization header: a bearer token, or the password that git sends. */
export function tokenOf(authorization: string | undefined): string | undefined {
  const [, scheme, credentials = ''] = /^(bearer|basic) +(\S+)$/i.exec(authorization ?? '') ?? [];
  if (scheme?.toLowerCase() !== 'basic') return scheme && credentials;
  const pair = Buffer.from(credentials, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}

export async function authenticate(
  { store, token }: { store: Store; token: string },
  given: string | undefined,
): Promise<Principal> {
  if (given === undefined) throw new MusterError('unauthorized', 'Send the token as "Authorization: Bearer TOKEN".');
  const givenHash = hashOf(given);
  if (timingSafeEqual(Buffer.from(givenHash), Buffer.from(hashOf(token)))) return ADMIN;
  const found = given.startsWith(PREFIX) ? await findLiveToken(store.db, givenHash) : undefined;
  if (!found) throw new MusterError('unauthorized', 'The token is not valid.');
  const { id, teamId, team, member, readOnly } = found;
  return {
    tokenId: id,
    team: teamId === null ? null : { id: teamId, name: team ?? '' },
    member,
    readOnly,
    grant: grantOf(found),
  };
}
