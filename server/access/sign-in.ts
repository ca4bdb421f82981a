import { randomBytes } from 'node:crypto';
import { MusterError } from '../../schema/basics/errors.ts';
import { hashOf } from './secrets.ts';

export const SIGN_IN_MINUTES = 10;

/** Codes that a browser trades for the admin token. They are printed, so each works once, briefly, and only here. */
export class SignInCodes {
  /** By hash, so that the time that a look-up takes tells nothing about a code. */
  readonly #expiryByHash = new Map<string, number>();

  issue(now = Date.now()): string {
    const code = randomBytes(18).toString('base64url');
    this.#expiryByHash.set(hashOf(code), now + SIGN_IN_MINUTES * 60_000);
    return code;
  }

  spend(code: string, now = Date.now()): void {
    const expiry = this.#expiryByHash.get(hashOf(code)) ?? 0;
    this.#expiryByHash.delete(hashOf(code));
    if (now < expiry) return;
    throw new MusterError(
      'unauthorized',
      `This sign-in link no longer works. A link works once, within ${SIGN_IN_MINUTES} minutes.`,
    );
  }
}
