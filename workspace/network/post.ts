import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';

const CONNECT_MS = 10_000;
const HEADERS = { 'user-agent': 'muster', 'accept-encoding': 'identity' };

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
    const request = (String(url).startsWith('https:') ? httpsRequest : httpRequest)(String(url), {
      method: 'POST',
      headers: { ...HEADERS, ...Object.fromEntries(new Headers(headers)) },
      timeout: CONNECT_MS,
    });
    let cause: unknown;
    // Given the error, a request that has all of its answer can throw it from a socket that no one listens to.
    const giveUp = (reason: unknown): void => {
      cause = reason;
      reject(reason);
      request.destroy();
    };
    const onAbort = (): void => giveUp(signal?.reason);
    signal?.addEventListener('abort', onAbort);
    request.on('close', () => signal?.removeEventListener('abort', onAbort));
    // This takes the place of the first limit once there is a connection.
    request.setTimeout(mostSilenceMs, () => {
      const trouble = request.socket?.connecting
        ? 'It took no connection'
        : `It sent nothing for ${mostSilenceMs / 1000} s`;
      giveUp(new Error(trouble));
    });

    async function* bodyOf(response: IncomingMessage): AsyncGenerator<Buffer> {
      try {
        yield* response;
      } catch (error) {
        throw cause ?? error;
      }
    }
    request.on('response', (response) => {
      const fields = Object.entries(response.headers).map(([name, value]) => [name, String(value)]);
      try {
        resolve(new Response(bodyOf(response), { status: response.statusCode, headers: fields }));
      } catch (error) {
        giveUp(error);
      }
    });
    request.on('error', reject).end(body);
  });
}
