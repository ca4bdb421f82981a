import { spawn } from 'node:child_process';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { HttpBindings } from '@hono/node-server';
import type { Logger } from 'pino';
import { z } from 'zod';
import { invalid } from '../../schema/basics/errors.ts';
import { responseBody } from '../../workspace/async/response-body.ts';
import { configEnv } from '../../workspace/git/git.ts';
import type { Environment } from '../../workspace/process/program.ts';
import { closeOf } from '../access/open-requests.ts';
import { isAdmin } from '../access/principal.ts';
import { admitToTeam } from '../http/handler.ts';
import { Bytes, contentOf, documentRoute, PROBLEM, TeamParams } from '../http/openapi.ts';
import { copyRefsToHub, hubOf } from '../repos/hubs.ts';
import type { App, Services } from '../services.ts';

const Service = z.enum(['git-upload-pack', 'git-receive-pack']).meta({
  description: '`git-upload-pack` for a fetch, or `git-receive-pack` for a push.',
  example: 'git-upload-pack',
});

/** Only a landing moves a team's branch, so a push can reach nothing but the workers' own refs. */
const SETTINGS: [string, string][] = [
  ['http.receivepack', 'true'],
  ['receive.denyDeletes', 'true'],
  ['receive.hideRefs', 'refs'],
  ['receive.hideRefs', '!refs/checkpoints'],
  ['receive.hideRefs', '!refs/landings'],
  ['receive.hideRefs', '!refs/source'],
  ['uploadpack.allowAnySHA1InWant', 'true'],
  ['core.hooksPath', '/dev/null'],
  // A worker gives up on a transfer that is silent for a lease, which may be short.
  ['uploadpack.keepAlive', '1'],
  ['receive.keepAlive', '1'],
];

/** Smart HTTP through git's own backend, showing one team's namespace of its hub. */
export function mountGit(app: App, services: Services): void {
  describeRoutes(app);
  app.on(['GET', 'POST'], '/git/:team/:action{info/refs|git-upload-pack|git-receive-pack}', async (context) => {
    const { req } = context;
    const { principal } = context.var;
    const name = req.param('team').replace(/\.git$/, '');
    const action = req.param('action');
    const service = action === 'info/refs' ? req.query('service') : action;
    const isPush = service === 'git-receive-pack';
    const attempt = { access: isPush ? 'admin' : 'member', writes: isPush, team: name } as const;
    const team = await admitToTeam(services.store, principal, attempt);
    const isDiscovery = action === 'info/refs';
    const isWellFormed = isDiscovery
      ? req.method !== 'POST'
      : req.method === 'POST' && req.header('content-type') === `application/x-${service}-request`;
    if (!Service.safeParse(service).success || !isWellFormed)
      throw invalid("Only git's smart HTTP protocol is served.");
    if (!isAdmin(principal)) {
      const { outgoing } = context.env as HttpBindings;
      services.openRequests.hold(principal, closeOf(outgoing)).addEventListener('abort', () => outgoing.destroy());
    }
    if (isDiscovery && service === 'git-upload-pack') {
      await copyRefsToHub(services, team).catch((err: unknown) =>
        services.store.log.debug({ err }, 'the refs are served as they are'),
      );
    }

    const hub = hubOf(services.layout, team);
    const env = {
      ...hub.git.env,
      ...configEnv(SETTINGS),
      GIT_DIR: undefined,
      GIT_PROJECT_ROOT: hub.dir,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_NAMESPACE: team.id,
      GIT_PROTOCOL: req.header('git-protocol'),
      PATH_INFO: `/${action}`,
      QUERY_STRING: isDiscovery ? `service=${service}` : '',
      REQUEST_METHOD: req.method,
      CONTENT_TYPE: req.header('content-type'),
      HTTP_CONTENT_ENCODING: req.header('content-encoding'),
    };
    return runBackend(env, req.raw, services.store.log);
  });
}

function describeRoutes(app: App): void {
  const common = {
    description:
      'For git itself: `git clone http://git:TOKEN@HOST/git/TEAM`. The token is the password, or a bearer token.',
    responses: { 200: { description: "In git's smart HTTP protocol" }, default: PROBLEM },
  };
  documentRoute(app, {
    ...common,
    method: 'get',
    path: '/git/{team}/info/refs',
    operationId: 'listGitRefs',
    summary: "List a team's refs; for a push, with the admin token",
    access: 'member',
    request: { params: TeamParams, query: z.object({ service: Service }) },
  });
  for (const [service, operationId, summary, access] of [
    ['git-upload-pack', 'fetchGit', "Fetch from a team's refs", 'member'],
    ['git-receive-pack', 'pushGit', "Push a worker's commits; it cannot move the team's branch", 'admin'],
  ] as const) {
    documentRoute(app, {
      ...common,
      method: 'post',
      path: `/git/{team}/${service}`,
      operationId,
      summary,
      access,
      request: { params: TeamParams, body: contentOf(Bytes, `application/x-${service}-request`) },
    });
  }
}

async function runBackend(env: Environment, request: Request, log: Logger): Promise<Response> {
  const backend = spawn('git', ['http-backend'], {
    env,
    cwd: '/',
    signal: request.signal,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const noteBreak = (err: unknown): void => log.debug({ err }, 'a git transfer broke off');
  backend.on('error', noteBreak);
  pipeline(request.body ? Readable.fromWeb(request.body) : Readable.from([]), backend.stdin).catch(noteBreak);

  const chunks: AsyncIterableIterator<Buffer> = backend.stdout[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (!start.includes('\r\n\r\n')) {
    const { value, done } = await chunks.next();
    if (done) throw new Error('git http-backend ended without an answer');
    start = Buffer.concat([start, value]);
  }
  const headEnd = start.indexOf('\r\n\r\n');
  const headers = new Headers(
    start
      .toString('latin1', 0, headEnd)
      .split('\r\n')
      .map((line) => line.split(/: (.*)/, 2) as [string, string]),
  );
  const status = Number.parseInt(headers.get('status') ?? '200', 10);
  headers.delete('status');

  async function* body(): AsyncGenerator<Buffer> {
    // An empty chunk would stall the response for good.
    if (start.length > headEnd + 4) yield start.subarray(headEnd + 4);
    yield* chunks;
  }
  return new Response(responseBody(body()), { status, headers });
}
