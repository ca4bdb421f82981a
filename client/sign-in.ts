import { Http } from './http.ts';

/** Trades the code of a link that `muster serve` printed for the token. It is the dashboard's own, and not exported. */
export async function redeemSignInCode(url: string, code: string): Promise<string> {
  const { token } = await new Http(url, code).json<{ token: string }>('/sign-in', { method: 'POST' });
  return token;
}
