import type { HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import type { OpenAPIHono } from '@hono/zod-openapi';
import { z } from 'zod';
import { AfterQuery, TeamEvent } from '../../schema/events.ts';
import { Name } from '../../schema/fields.ts';
import { readTeam } from '../../store/teams/rows.ts';
import { validate } from '../input.ts';
import { validateParam } from '../mount.ts';
import type { Services } from '../services.ts';
import { HEARTBEAT_MS, pump } from './pump.ts';

const HEADERS = { 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' };

/** The stream without an upgrade. It writes to Node's response itself, to know how much a reader has left unread. */
export function mountEventStream(app: OpenAPIHono, services: Services): void {
  app.openAPIRegistry.registerPath({
    method: 'get',
    path: '/v1/teams/{team}/stream',
    operationId: 'streamEvents',
    summary: 'Follow events, as a WebSocket or as Server-Sent Events',
    security: [{ token: [] }],
    request: { params: z.object({ team: Name }), query: AfterQuery },
    responses: {
      101: { description: 'A WebSocket' },
      200: { description: 'OK', content: { 'text/event-stream': { schema: TeamEvent } } },
    },
  });

  app.get('/v1/teams/:team/stream', async ({ req, env }) => {
    const team = await readTeam(services.store.db, validateParam('team', req.param('team')));
    const resumeAt = req.header('last-event-id');
    const { after } = validate(AfterQuery, { ...req.query(), ...(resumeAt && { after: resumeAt }) });
    if (req.method === 'HEAD') return new Response(null, { headers: HEADERS });
    const { outgoing } = env as HttpBindings;
    const gone = new AbortController();
    if (outgoing.destroyed) gone.abort();
    outgoing.on('close', () => gone.abort());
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
    await pump(services, team, after, {
      gone: gone.signal,
      backlog: () => outgoing.writableLength,
      send: (frame) => write(`${'seq' in frame ? `id: ${frame.seq}\n` : ''}data: ${frame.text}\n\n`),
    }).catch((err: unknown) => services.store.log.warn({ err }, 'a stream broke off'));
    clearInterval(heartbeat);
    outgoing.end();
    return RESPONSE_ALREADY_SENT;
  });
}
