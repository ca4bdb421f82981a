import { stat } from 'node:fs/promises';
import { Readable } from 'node:stream';
import type { Context } from 'hono';
import { z } from 'zod';
import { invalid, MusterError, Problem } from '../../schema/basics/errors.ts';
import { Name } from '../../schema/basics/fields.ts';
import { DamagedObject, LFS_OID, type LfsStore } from '../../workspace/lfs/store.ts';
import { authorize, reachTeam } from '../access/principal.ts';
import { readJsonBody, validate } from '../http/input.ts';
import { validateParam } from '../http/mount.ts';
import { hubOf } from '../repos/hubs.ts';
import type { App, Services } from '../services.ts';

const Oid = z.string().regex(LFS_OID);
const Batch = z.object({
  operation: z.literal('download'),
  objects: z.array(z.object({ oid: Oid, size: z.int().min(0) })).max(1_000),
});
const LFS_JSON = 'application/vnd.git-lfs+json';

/** A hub's Git LFS objects, where git-lfs looks for them in a clone of the team's endpoint. Workers add to them. */
export function mountLfs(app: App, { store, layout }: Services): void {
  describeRoutes(app);
  async function objectsFor({ req, var: { principal } }: Context, writes: boolean): Promise<LfsStore> {
    const name = (req.param('team') ?? '').replace(/\.git$/, '');
    authorize(principal, { access: writes ? 'admin' : 'member', writes, team: name });
    return hubOf(layout, await reachTeam(store.db, principal, validateParam('team', name))).lfs;
  }

  app.post('/git/:team/info/lfs/objects/batch', async (context) => {
    const lfs = await objectsFor(context, false);
    const { objects } = validate(Batch, await readJsonBody(context.req.raw));
    const url = new URL(context.req.url);
    if (context.req.header('x-forwarded-proto') === 'https') url.protocol = 'https:';
    const header = { Authorization: context.req.header('authorization') };
    const answers = objects.map(({ oid, size }) =>
      lfs.has(oid)
        ? { oid, size, authenticated: true, actions: { download: { href: new URL(oid, url).href, header } } }
        : { oid, size, error: { code: 404, message: 'The team has no such object.' } },
    );
    return context.json({ transfer: 'basic', objects: answers }, 200, { 'content-type': LFS_JSON });
  });

  app.get('/git/:team/info/lfs/objects/:oid', async (context) => {
    const lfs = await objectsFor(context, false);
    const oid = validate(Oid, context.req.param('oid'));
    if (!(await lfs.keep(oid))) throw new MusterError('not_found', `The team has no Git LFS object ${oid}.`);
    const { size } = await stat(lfs.pathOf(oid));
    const headers = { 'content-type': 'application/octet-stream', 'content-length': String(size) };
    return new Response(context.req.method === 'HEAD' ? null : lfs.read(oid), { headers });
  });

  app.put('/git/:team/info/lfs/objects/:oid', async (context) => {
    const lfs = await objectsFor(context, true);
    const oid = validate(Oid, context.req.param('oid'));
    await lfs.add(oid, context.req.raw.body ?? Readable.from([])).catch((error: unknown) => {
      throw error instanceof DamagedObject ? invalid(`The body's SHA-256 is not ${oid}.`) : error;
    });
    return context.json({ oid });
  });
}

function describeRoutes({ openAPIRegistry }: App): void {
  const bytes = { 'application/octet-stream': { schema: z.string().meta({ format: 'binary' }) } };
  const problem = { description: 'A problem', content: { 'application/problem+json': { schema: Problem } } };
  const object = { path: '/git/{team}/info/lfs/objects/{oid}', security: [{ token: [] }] };
  const params = z.object({ team: Name, oid: Oid });
  openAPIRegistry.registerPath({
    method: 'post',
    path: '/git/{team}/info/lfs/objects/batch',
    operationId: 'locateLfsObjects',
    summary: "For git-lfs itself: say where a team's LFS objects can be downloaded",
    security: [{ token: [] }],
    'x-access': 'member',
    request: { params: z.object({ team: Name }), body: { content: { [LFS_JSON]: { schema: Batch } } } },
    responses: { 200: { description: "In Git LFS's batch API" }, default: problem },
  });
  openAPIRegistry.registerPath({
    ...object,
    method: 'get',
    operationId: 'getLfsObject',
    summary: 'Download a Git LFS object',
    'x-access': 'member',
    request: { params },
    responses: { 200: { description: 'OK', content: bytes }, default: problem },
  });
  openAPIRegistry.registerPath({
    ...object,
    method: 'put',
    operationId: 'saveLfsObject',
    summary: "For workers: add a checkpoint's Git LFS object to the hub",
    'x-access': 'admin',
    request: { params, body: { content: bytes } },
    responses: {
      200: { description: 'OK', content: { 'application/json': { schema: z.object({ oid: Oid }) } } },
      default: problem,
    },
  });
}
