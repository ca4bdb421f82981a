import { Agent as HttpAgent, request as httpRequest, type IncomingMessage } from 'node:http';
import { Agent as HttpsAgent, request as httpsRequest } from 'node:https';

/** An idle connection is closed before a server would do so, which could be just as a request is sent on it. */
const POOL = { keepAlive: true, timeout: 4_000 };
const [httpAgent, httpsAgent] = [new HttpAgent(POOL), new HttpsAgent(POOL)];

/**
 * As much of `fetch` as it takes to post bytes or text. Node's own copies the body twice, which for a long
 * conversation takes longer than all the rest of a step. It also follows redirects, and would take the key along.
 */
export function post(
  url: string | URL | Request,
  { headers, body, signal }: RequestInit = {},
  mostSilenceMs = 300_000,
): Promise<Response> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const isSecure = String(url).startsWith('https:');
    const request = (isSecure ? httpsRequest : httpRequest)(String(url), {
      method: 'POST',
      headers: Object.fromEntries(new Headers(headers)),
      agent: isSecure ? httpsAgent : httpAgent,
      timeout: mostSilenceMs,
    });
    // Given the error, a request that has all of its answer can throw it from a socket that no one listens to.
    const giveUp = (cause: unknown): void => {
      reject(cause);
      request.destroy();
    };
    const onAbort = (): void => giveUp(signal?.reason);
    signal?.addEventListener('abort', onAbort);
    request.on('close', () => signal?.removeEventListener('abort', onAbort));
    request.on('timeout', () => giveUp(new Error(`It sent nothing for ${mostSilenceMs / 1000} s`)));
    request.on('response', (response) => {
      try {
        resolve(asResponse(response));
      } catch (error) {
        giveUp(error);
      }
    });
    request.on('error', reject).end(body);
  });
}

function asResponse(response: IncomingMessage): Response {
  const headers = Object.entries(response.headers).map(([name, value]) => [name, String(value)]);
  return new Response(response, { status: response.statusCode, headers });
}
