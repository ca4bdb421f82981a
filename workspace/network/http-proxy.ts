import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import { connect, type LookupFunction, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { describeError } from '../../schema/basics/errors.ts';
import { withoutBrackets } from './host-rules.ts';
import { proxyRefusal, requestThrough, tunnelThrough } from './machine-proxy.ts';

export interface Destination {
  host: string;
  port: number;
}

/** Straight there, or through another proxy. */
export type Route = { lookup?: LookupFunction } | { via: URL };

/** Ends a request with this status line. The message is the answer's body. */
export class Refusal extends Error {
  readonly status: number;
  readonly statusText: string;

  constructor(status: number, statusText: string, message: string) {
    super(message);
    this.status = status;
    this.statusText = statusText;
  }

  get headers(): Record<string, string> {
    return this.status === 407 ? { 'proxy-authenticate': 'Basic realm="Muster"' } : {};
  }
}

/** Says how a request goes on, or throws a `Refusal`. A CONNECT counts as `https`. */
export type Router = (scheme: 'http' | 'https', to: Destination, incoming: IncomingMessage) => Promise<Route>;

const asRefusal = (error: unknown): Refusal =>
  error instanceof Refusal ? error : new Refusal(502, 'Bad Gateway', describeError(error));

function parseTarget(target: string): { url: URL; to: Destination } {
  const url = URL.parse(target);
  if (url?.protocol !== 'http:')
    throw new Refusal(403, 'Forbidden', "This is Muster's proxy. Ask for an http URL, or CONNECT.");
  return { url, to: { host: withoutBrackets(url.hostname), port: Number(url.port || 80) } };
}

/** Fewer than the 15 connections that npm opens at once. */
const BURST = { answered: 10, endsAfterMs: 1_000 };

/**
 * Says of each refused CONNECT whether to answer it. When npm has more downloads than connections, it takes no answer
 * but 200 for one that was waiting, and asks again at once, for ever. It does give up when the proxy hangs up.
 */
function burstGuard(): () => boolean {
  let [count, lastAt] = [0, 0];
  return () => {
    const now = performance.now();
    count = now - lastAt < BURST.endsAfterMs ? count + 1 : 1;
    lastAt = now;
    return count <= BURST.answered;
  };
}

/** An HTTP proxy that does not listen yet. */
export function httpProxy(router: Router): Server {
  const mayAnswer = burstGuard();
  // An upload may take longer than Node allows a request by default.
  return createServer({ requestTimeout: 0 }, (incoming, response) => {
    forward(router, incoming, response).catch((error: unknown) => {
      if (response.headersSent) return void response.destroy();
      const { status, statusText, headers, message } = asRefusal(error);
      response.writeHead(status, statusText, headers).end(`${message}\n`);
    });
  }).on('connect', (incoming: IncomingMessage, client: Socket, head: Buffer) => {
    client.on('error', () => client.destroy());
    tunnel(router, incoming, client, head).catch((error: unknown) => {
      const { status, statusText, headers, message } = asRefusal(error);
      // A client may wait for a 407 before it sends its password.
      if (status !== 407 && !mayAnswer()) return void client.resume().end();
      const fields = Object.entries({ ...headers, connection: 'close' }).map(
        ([name, value]) => `${name}: ${value}\r\n`,
      );
      client.resume().end(`HTTP/1.1 ${status} ${statusText}\r\n${fields.join('')}\r\n${message}\n`);
    });
  });
}

async function forward(router: Router, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
  const { url, to } = parseTarget(incoming.url ?? '');
  const route = await router('http', to, incoming);
  if (response.destroyed) return;
  const { method = 'GET' } = incoming;
  const passed = Object.entries(incoming.headers).filter(([name]) => !/^(proxy-|connection$|upgrade$)/.test(name));
  const headers = { ...Object.fromEntries(passed), host: url.host };
  const path = url.pathname + url.search;
  const outgoing =
    'via' in route
      ? requestThrough(route.via, method, url.origin + path, headers)
      : request({ ...to, ...route, agent: false, method, path, headers });
  response.on('close', () => outgoing.destroy());
  incoming.pipe(outgoing);
  const answer = await new Promise<IncomingMessage>((resolve, reject) => {
    outgoing.on('response', resolve).on('error', reject);
  });
  if ('via' in route && answer.statusCode === 407) throw proxyRefusal(route.via, answer.statusCode);
  try {
    response.writeHead(answer.statusCode ?? 502, answer.rawHeaders);
  } catch (error) {
    // Node reads some answers, such as a status of 99, that it refuses to write.
    return void response.destroy(error as Error);
  }
  pipeline(answer, response, (error) => error && response.destroy());
}

async function tunnel(router: Router, incoming: IncomingMessage, client: Socket, head: Buffer): Promise<void> {
  const { to } = parseTarget(`http://${incoming.url}`);
  const upstream = await dial(client, to, await router('https', to, incoming));
  client.write('HTTP/1.1 200 Connection established\r\n\r\n');
  upstream.write(head);
  client.pipe(upstream).pipe(client);
}

/** Carries plain TCP between a client and a host. */
export function relay(client: Socket, to: Destination, route: Route): void {
  dial(client, to, route).then(
    (upstream) => client.pipe(upstream).pipe(client),
    () => client.destroy(),
  );
}

/** A connection that ends with the client's. */
async function dial(client: Socket, to: Destination, route: Route): Promise<Socket> {
  const gone = new AbortController();
  if (client.destroyed) gone.abort();
  client.on('close', () => gone.abort());
  const upstream = await open(to, route, gone.signal);
  upstream.on('error', () => client.destroy());
  // After an orderly close, what the client sent last may still be on its way.
  client.on('close', () => (upstream.writableEnded ? upstream.destroySoon() : upstream.destroy()));
  return upstream;
}

async function open({ host, port }: Destination, route: Route, signal: AbortSignal): Promise<Socket> {
  if ('via' in route) return tunnelThrough(route.via, `${host.includes(':') ? `[${host}]` : host}:${port}`, signal);
  const socket = connect({ host, port, ...route, allowHalfOpen: true, noDelay: true });
  try {
    await once(socket, 'connect', { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
