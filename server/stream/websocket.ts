import { IncomingMessage, type Server } from 'node:http';
import type { Duplex } from 'node:stream';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import { WebSocket, WebSocketServer } from 'ws';
import { AfterQuery } from '../../schema/api/events.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { closeOf } from '../access/open-requests.ts';
import { assertOrigin } from '../access/origins.ts';
import { authorize, reachTeam } from '../access/principal.ts';
import { authenticate, tokenOf } from '../access/secrets.ts';
import { validate, validateParam } from '../http/input.ts';
import { problemHeaders, toProblem } from '../http/problems.ts';
import type { Services } from '../services.ts';
import { answerCommand, type Caller } from './commands.ts';
import { HEARTBEAT_MS, sendEvents } from './send-events.ts';

const CLOSE = { deleted: 1000, stopping: 1001, revoked: 1008, tooLarge: 1009, broken: 1011 };

/** `ws` closes on a frame that is too large, and gives no reason. */
class ExplainingSocket extends WebSocket {
  override close(code?: number, reason?: string | Buffer): void {
    super.close(code, code === CLOSE.tooLarge ? `The frame is over the limit of ${LIMITS.bodyBytes} bytes.` : reason);
  }
}

export function acceptWebSockets(server: Server, services: Services): void {
  const { log } = services.store;
  const sockets = new WebSocketServer({
    noServer: true,
    WebSocket: ExplainingSocket,
    maxPayload: LIMITS.bodyBytes,
    handleProtocols: (offered) => offered.has('bearer') && 'bearer',
  });
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', (err) => log.debug({ err }, 'a socket failed'));
    admit(request, socket, services).then(
      ({ after, ...caller }) =>
        sockets.handleUpgrade(request, socket, head, (webSocket) => serve(webSocket, services, caller, after)),
      (error: unknown) => refuse(socket, error, log),
    );
  });
}

async function admit(
  { url = '', headers }: IncomingMessage,
  socket: Duplex,
  services: Services,
): Promise<Caller & { after: number }> {
  assertOrigin(headers, services.allowedOrigins);
  // A browser cannot set headers, so it offers the subprotocols "bearer" and then the token.
  const [scheme, offered] = (headers['sec-websocket-protocol'] ?? '').split(',').map((protocol) => protocol.trim());
  const principal = await authenticate(
    services,
    tokenOf(headers.authorization) ?? (scheme === 'bearer' ? offered : undefined),
  );
  services.rate.count(principal);
  const [, name, query] = /^\/v1\/teams\/([^/?]+)\/stream(?:\?(.*))?$/.exec(url) ?? [];
  if (name === undefined) throw new MusterError('not_found', 'The only WebSocket is /v1/teams/{team}/stream.');
  authorize(principal, { access: 'member', writes: false, team: name });
  const { after } = validate(AfterQuery, Object.fromEntries(new URLSearchParams(query)));
  const team = await reachTeam(services.store.db, principal, validateParam('team', name));
  return { team, principal, after, revoked: services.openRequests.hold(principal, closeOf(socket)) };
}

function refuse(socket: Duplex, error: unknown, log: Logger): void {
  const problem = toProblem(error, log);
  const body = JSON.stringify(problem);
  const headers = { ...problemHeaders(error), connection: 'close', 'content-length': Buffer.byteLength(body) };
  const head = [
    `HTTP/1.1 ${problem.status} ${problem.title}`,
    ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`),
  ];
  socket.end(`${head.join('\r\n')}\r\n\r\n${body}`, () => socket.destroy());
}

function serve(socket: WebSocket, services: Services, caller: Caller, after: number): void {
  const { team, principal, revoked } = caller;
  const { log } = services.store;
  const gone = new AbortController();
  const send = ({ text }: { text: string }): Promise<void> =>
    new Promise((resolve) => socket.send(text, () => resolve()));
  const terminate = (): void => socket.terminate();
  let heardAt = Date.now();
  const heartbeat = setInterval(
    () => (Date.now() - heardAt > 3 * HEARTBEAT_MS ? terminate() : socket.ping()),
    HEARTBEAT_MS,
  );
  const onClosing = (): void => void setTimeout(terminate, 500).unref();
  services.closing.addEventListener('abort', onClosing);

  socket.on('pong', () => {
    heardAt = Date.now();
  });
  socket.on('error', (err) => log.debug({ err }, 'a WebSocket failed'));
  socket.on('close', () => {
    clearInterval(heartbeat);
    services.closing.removeEventListener('abort', onClosing);
    gone.abort();
  });

  // Commands run in the order sent, and a client that sends faster than that is made to wait.
  const inTurn = pLimit(1);
  socket.on('message', (data) => {
    socket.pause();
    void inTurn(async () => {
      await send({ text: JSON.stringify(await answerCommand(services, caller, data as Buffer)) });
      if (inTurn.pendingCount === 0) socket.resume();
    });
  });

  const reader = {
    principal,
    gone: AbortSignal.any([gone.signal, revoked]),
    backlog: () => socket.bufferedAmount,
    send,
  };
  sendEvents(services, team, after, reader).then(
    (end) => {
      if (end === 'deleted') socket.close(CLOSE.deleted, 'The team was deleted.');
      else if (revoked.aborted) socket.close(CLOSE.revoked, 'The token has been revoked.');
      else socket.close(CLOSE.stopping);
    },
    (err: unknown) => {
      log.warn({ err }, 'a stream broke off');
      socket.close(CLOSE.broken);
    },
  );
}

const askedToUpgrade = new WeakSet<IncomingMessage>();

/**
 * Node hands every request with an Upgrade header to the `upgrade` listener, and Java's client and `curl --http2`
 * offer HTTP/2 that way on ordinary requests. This makes only a WebSocket count. (Node 20 has no option for it.)
 */
export class WebSocketOnlyRequest extends IncomingMessage {
  get upgrade(): boolean {
    return askedToUpgrade.has(this) && this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(isAsked: boolean | null) {
    if (isAsked) askedToUpgrade.add(this);
    else askedToUpgrade.delete(this);
  }
}
