import type { HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { z } from 'zod';
import { AfterQuery, TeamEvent } from '../../schema/api/events.ts';
import { WithheldEvent } from '../../schema/api/token.ts';
import { Name } from '../../schema/basics/fields.ts';
import { authorize, reachTeam } from '../access/principal.ts';
import { closeOf } from '../http/connection.ts';
import { validate } from '../http/input.ts';
import { validateParam } from '../http/mount.ts';
import type { App, Services } from '../services.ts';
import { HEARTBEAT_MS, sendEvents } from './send-events.ts';

const HEADERS = { 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' };

/** The stream without an upgrade. It writes to Node's response itself, to know how much a reader has left unread. */
export function mountEventStream(app: App, services: Services): void {
  app.openAPIRegistry.registerPath({
    method: 'get',
    path: '/v1/teams/{team}/stream',
    operationId: 'streamEvents',
    summary: 'Follow events, as a WebSocket or as Server-Sent Events',
    security: [{ token: [] }],
    'x-access': 'member',
    request: { params: z.object({ team: Name }), query: AfterQuery },
    responses: {
      101: { description: 'A WebSocket' },
      200: { description: 'OK', content: { 'text/event-stream': { schema: z.union([TeamEvent, WithheldEvent]) } } },
    },
  });

  app.get('/v1/teams/:team/stream', async ({ req, env, var: { principal } }) => {
    authorize(principal, { access: 'member', writes: false, team: req.param('team') });
    const team = await reachTeam(services.store.db, principal, validateParam('team', req.param('team')));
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
