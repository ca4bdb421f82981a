import type { HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { z } from 'zod';
import { TeamEvent } from '../../schema/api/event-schema.ts';
import { AfterQuery } from '../../schema/api/events.ts';
import { WithheldEvent } from '../../schema/api/token.ts';
import { closeOf } from '../access/open-requests.ts';
import { admitToTeam } from '../http/handler.ts';
import { validate } from '../http/input.ts';
import { documentRoute, ok, TeamParams } from '../http/openapi.ts';
import type { App, Services } from '../services.ts';
import { HEARTBEAT_MS, sendEvents } from './send-events.ts';

const HEADERS = { 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' };

/** The stream without an upgrade. It writes to Node's response itself, to know how much a reader has left unread. */
export function mountEventStream(app: App, services: Services): void {
  documentRoute(app, {
    method: 'get',
    path: '/v1/teams/{team}/stream',
    operationId: 'streamEvents',
    summary: 'Follow events, as a WebSocket or as Server-Sent Events',
    access: 'member',
    request: { params: TeamParams, query: AfterQuery },
    responses: {
      101: { description: 'A WebSocket' },
      200: ok(z.union([TeamEvent, WithheldEvent]), 'text/event-stream'),
    },
  });

  app.get('/v1/teams/:team/stream', async ({ req, env, var: { principal } }) => {
    const attempt = { access: 'member', writes: false, team: req.param('team') } as const;
    const team = await admitToTeam(services.store, principal, attempt);
    const resumeAt = req.header('last-event-id');
    const { after } = validate(AfterQuery, { ...req.query(), ...(resumeAt && { after: resumeAt }) });
    if (req.method === 'HEAD') return new Response(null, { headers: HEADERS });
    const { outgoing } = env as HttpBindings;
    const closed = closeOf(outgoing);
    const revoked = services.openRequests.hold(principal, closed);
    outgoing.writeHead(200, HEADERS);

    let sentAt = Date.now();
    const write = (text: string): Promise<void> =>
      new Promise((resolve) =>
        outgoing.write(text, () => {
          sentAt = Date.now();
          resolve();
        }),
      );
    const heartbeat = setInterval(
      () => (Date.now() - sentAt > 3 * HEARTBEAT_MS ? outgoing.destroy() : write(': heartbeat\n\n')),
      HEARTBEAT_MS,
    );
    void write(': connected\n\n');
    await sendEvents(services, team, after, {
      principal,
      gone: AbortSignal.any([closed, revoked]),
      backlog: () => outgoing.writableLength,
      send: (frame) => write(`${frame.seq === undefined ? '' : `id: ${frame.seq}\n`}data: ${frame.text}\n\n`),
    }).catch((err: unknown) => services.store.log.warn({ err }, 'a stream broke off'));
    clearInterval(heartbeat);
    outgoing.end();
    return RESPONSE_ALREADY_SENT;
  });
}
