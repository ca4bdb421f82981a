import type { IncomingMessage, Server } from 'node:http';
import type { Duplex } from 'node:stream';
import pLimit from 'p-limit';
import { type WebSocket, WebSocketServer } from 'ws';
import { z } from 'zod';
import { USER } from '../../schema/agent.ts';
import { AnswerApproval, ApprovalId } from '../../schema/approval.ts';
import { MusterError, type Problem } from '../../schema/errors.ts';
import { AfterQuery } from '../../schema/events.ts';
import { LIMITS } from '../../schema/limits.ts';
import { SendMessage } from '../../schema/message.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { answerApproval } from '../../store/approvals/answer.ts';
import { approvalView } from '../../store/approvals/rows.ts';
import { sendMessage } from '../../store/mail/send.ts';
import type { TeamTx } from '../../store/team-tx.ts';
import { readTeam } from '../../store/teams/rows.ts';
import { inTeam } from '../../store/transaction.ts';
import { authenticate, tokenOf } from '../auth.ts';
import { parseJson, validate } from '../input.ts';
import { validateParam } from '../mount.ts';
import { toProblem } from '../problems.ts';
import type { Services } from '../services.ts';
import { HEARTBEAT_MS, pump } from './pump.ts';

const CommandId = z.object({ id: z.union([z.string().max(255), z.number()]) });
const Command = z.discriminatedUnion('type', [
  z.strictObject({ ...CommandId.shape, type: z.literal('message.send'), data: SendMessage }),
  z.strictObject({
    ...CommandId.shape,
    type: z.literal('approval.answer'),
    data: AnswerApproval.extend({ id: ApprovalId }),
  }),
]);

export function acceptWebSockets(server: Server, services: Services): void {
  const { log } = services.store;
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: LIMITS.bodyBytes,
    handleProtocols: (offered) => offered.has('bearer') && 'bearer',
  });
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', (err) => log.debug({ err }, 'a socket failed'));
    admit(request, services).then(
      ({ team, after }) =>
        sockets.handleUpgrade(request, socket, head, (webSocket) => serve(webSocket, services, team, after)),
      (error: unknown) => refuse(socket, toProblem(error, log)),
    );
  });
}

async function admit(
  { url = '', headers }: IncomingMessage,
  { token, store }: Services,
): Promise<{ team: TeamRow; after: number }> {
  // A browser cannot set headers, so it offers the subprotocols "bearer" and then the token.
  const [scheme, offered] = (headers['sec-websocket-protocol'] ?? '').split(/\s*,\s*/);
  authenticate(tokenOf(headers.authorization) ?? (scheme === 'bearer' ? offered : undefined), token);
  const [, name, query] = /^\/v1\/teams\/([^/?]+)\/stream(?:\?(.*))?$/.exec(url) ?? [];
  if (name === undefined) throw new MusterError('not_found', 'The only WebSocket is /v1/teams/{team}/stream.');
  const { after } = validate(AfterQuery, Object.fromEntries(new URLSearchParams(query)));
  return { team: await readTeam(store.db, validateParam('team', name)), after };
}

function refuse(socket: Duplex, problem: Problem): void {
  const body = JSON.stringify(problem);
  const head = [
    `HTTP/1.1 ${problem.status} ${problem.title}`,
    'Connection: close',
    ...(problem.status === 401 ? ['WWW-Authenticate: Bearer'] : []),
    'Content-Type: application/problem+json',
    `Content-Length: ${Buffer.byteLength(body)}`,
  ];
  socket.end(`${head.join('\r\n')}\r\n\r\n${body}`, () => socket.destroy());
}

function serve(socket: WebSocket, services: Services, team: TeamRow, after: number): void {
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
      await send({ text: JSON.stringify(await answer(services, team, data as Buffer)) });
      if (inTurn.pendingCount === 0) socket.resume();
    });
  });

  pump(services, team, after, { gone: gone.signal, backlog: () => socket.bufferedAmount, send }).then(
    (end) => (end === 'deleted' ? socket.close(1000, 'The team was deleted.') : socket.close(1001)),
    (err: unknown) => {
      log.warn({ err }, 'a stream broke off');
      socket.close(1011);
    },
  );
}

async function answer({ store }: Services, team: TeamRow, bytes: Buffer): Promise<object> {
  let id: string | number | null = null;
  try {
    const frame = parseJson(bytes);
    id = validate(CommandId, frame).id;
    const command = validate(Command, frame);
    return { id, ok: true, data: await inTeam(store, team.id, (tx) => perform(tx, command)) };
  } catch (error) {
    return { id, ok: false, error: toProblem(error, store.log) };
  }
}

async function perform(tx: TeamTx, { type, data }: z.infer<typeof Command>): Promise<object> {
  return type === 'message.send' ? sendMessage(tx, data) : approvalView(await answerApproval(tx, data.id, data, USER));
}
