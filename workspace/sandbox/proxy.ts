import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import { connect, type LookupFunction, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import type { HostRule } from '../../schema/allowed-host.ts';
import { describeError } from '../../schema/errors.ts';
import { guardedLookup } from '../addresses.ts';
import { ruleFor, withoutBrackets } from './routes.ts';

interface Destination {
  host: string;
  port: number;
  lookup?: LookupFunction;
}

/** Where a request may go, or why it may not. */
function admit(rules: HostRule[], target: string): (Destination & { url: URL }) | { refusal: string } {
  const url = URL.canParse(target) ? new URL(target) : null;
  if (url?.protocol !== 'http:')
    return { refusal: 'This is the proxy of the sandbox. Ask for an http URL, or CONNECT.' };
  const port = Number(url.port || 80);
  const rule = ruleFor(rules, url.hostname, port);
  if (!rule) return { refusal: `${url.hostname}:${port} is not in the team's allowedHosts.` };
  return { url, host: withoutBrackets(url.hostname), port, lookup: guardedLookup(rule) };
}

/** An HTTP proxy to the allowed hosts. It listens nowhere: connections are handed to it. */
export function httpProxy(rules: HostRule[]): Server {
  return createServer((incoming, response) => forward(rules, incoming, response)).on(
    'connect',
    (incoming: IncomingMessage, client: Socket, head: Buffer) => tunnel(rules, incoming, client, head),
  );
}

function forward(rules: HostRule[], incoming: IncomingMessage, response: ServerResponse): void {
  const admitted = admit(rules, incoming.url ?? '');
  if ('refusal' in admitted) return void response.writeHead(403).end(`${admitted.refusal}\n`);
  const { url, ...destination } = admitted;
  const fail = (error: unknown): void =>
    void (response.headersSent ? response.destroy() : response.writeHead(502).end(`${describeError(error)}\n`));
  const headers = Object.entries(incoming.headers).filter(([name]) => !/^(proxy-|connection$|upgrade$)/.test(name));
  const outgoing = request({
    ...destination,
    agent: false,
    method: incoming.method,
    path: url.pathname + url.search,
    headers: { ...Object.fromEntries(headers), host: url.host },
  });
  outgoing.on('error', fail).on('response', (answer) => {
    try {
      response.writeHead(answer.statusCode ?? 502, answer.rawHeaders);
    } catch (error) {
      // Node reads some answers, such as a status of 99, that it refuses to write.
      return void response.destroy(error as Error);
    }
    pipeline(answer, response, (error) => error && response.destroy());
  });
  response.on('close', () => outgoing.destroy());
  incoming.pipe(outgoing);
}

function tunnel(rules: HostRule[], incoming: IncomingMessage, client: Socket, head: Buffer): void {
  const refuse = (status: string, reason: string): void =>
    void client.resume().end(`HTTP/1.1 ${status}\r\n\r\n${reason}\n`);
  const admitted = admit(rules, `http://${incoming.url}`);
  if ('refusal' in admitted) return void refuse('403 Not in allowedHosts', admitted.refusal);
  const { url: _url, ...destination } = admitted;
  const upstream = dial(client, destination);
  const onUnreachable = (error: Error): void => refuse('502 Bad Gateway', describeError(error));
  upstream.on('error', onUnreachable).on('connect', () => {
    client.write('HTTP/1.1 200 Connection established\r\n\r\n');
    upstream.off('error', onUnreachable).write(head);
    splice(client, upstream);
  });
}

/** Carries plain TCP between a command and a host. */
export function relay(client: Socket, host: string, port: number): void {
  splice(client, dial(client, { host, port }));
}

function dial(client: Socket, destination: Destination): Socket {
  const upstream = connect({ ...destination, allowHalfOpen: true, noDelay: true });
  // After an orderly close, what the client sent last may still be on its way.
  client.on('close', () => (upstream.writableEnded ? upstream.destroySoon() : upstream.destroy()));
  return upstream;
}

function splice(client: Socket, upstream: Socket): void {
  upstream.on('error', () => client.destroy());
  client.pipe(upstream).pipe(client);
}
