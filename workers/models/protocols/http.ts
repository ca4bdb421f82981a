import { request } from 'undici';
import { unlessAborted } from '../../../workspace/async/any-signal.ts';

/** The SDKs' `fetch`. The real one would take the key along on a redirect, and refuses some ports and a URL's password. */
export async function postToModel(
  target: string | URL | Request,
  { headers, body, signal }: RequestInit = {},
): Promise<Response> {
  const url = new URL(String(target));
  const user = decodeURIComponent(`${url.username}:${url.password}`);
  const asking = request(url, {
    method: 'POST',
    headers: {
      'user-agent': 'muster',
      'accept-encoding': 'identity',
      ...(user !== ':' && { authorization: `Basic ${Buffer.from(user).toString('base64')}` }),
      ...Object.fromEntries(new Headers(headers)),
    },
    body: body as Buffer,
    signal,
  });
  // By itself, undici heeds the signal only once it has connected.
  const answer = await unlessAborted(asking, signal);
  const fields = Object.entries(answer.headers).map(([name, value]) => [name, String(value)]);
  return new Response(answer.body, { status: answer.statusCode, headers: fields });
}
