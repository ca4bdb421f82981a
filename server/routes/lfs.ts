import { stat } from 'node:fs/promises';
import { Readable } from 'node:stream';
import type { Context } from 'hono';
import { z } from 'zod';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import { responseBody } from '../../workspace/async/response-body.ts';
import { DamagedObject, LFS_OID, type LfsStore } from '../../workspace/lfs/store.ts';
import { admitToTeam } from '../http/handler.ts';
import { readJsonBody, validate } from '../http/input.ts';
import { Bytes, contentOf, documentRoute, ok, PROBLEM, TeamParams } from '../http/openapi.ts';
import { hubOf } from '../repos/hubs.ts';
import type { App, Services } from '../services.ts';

const EXAMPLE_OID = '5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03';
const Oid = z.string().regex(LFS_OID).meta({ description: 'The SHA-256 of a Git LFS object.', example: EXAMPLE_OID });
const Batch = z.object({
  operation: z.literal('download').describe('Objects can only be downloaded this way.'),
  objects: z
    .array(z.object({ oid: Oid, size: z.int().min(0).describe('Its size in bytes.') }))
    .max(1_000)
    .describe('The objects that are wanted.'),
});
const LFS_JSON = 'application/vnd.git-lfs+json';

/** A hub's Git LFS objects, where git-lfs looks for them in a clone of the team's endpoint. Workers add to them. */
export function mountLfs(app: App, { store, layout }: Services): void {
  describeRoutes(app);
  async function objectsFor({ req, var: { principal } }: Context, writes: boolean): Promise<LfsStore> {
    const team = (req.param('team') ?? '').replace(/\.git$/, '');
    const row = await admitToTeam(store, principal, { access: writes ? 'admin' : 'member', writes, team });
    return hubOf(layout, row).lfs;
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
    return new Response(context.req.method === 'HEAD' ? null : responseBody(lfs.read(oid)), { headers });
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

function describeRoutes(app: App): void {
  const path = '/git/{team}/info/lfs/objects/{oid}';
  const params = TeamParams.extend({ oid: Oid });
  documentRoute(app, {
    method: 'post',
    path: '/git/{team}/info/lfs/objects/batch',
    operationId: 'locateLfsObjects',
    summary: "For git-lfs itself: say where a team's LFS objects can be downloaded",
    access: 'member',
    request: {
      params: TeamParams,
      body: contentOf(Batch, LFS_JSON, { operation: 'download', objects: [{ oid: EXAMPLE_OID, size: 6 }] }),
    },
    responses: { 200: { description: "In Git LFS's batch API" }, default: PROBLEM },
  });
  documentRoute(app, {
    method: 'get',
    path,
    operationId: 'getLfsObject',
    summary: 'Download a Git LFS object',
    access: 'member',
    request: { params },
    responses: { 200: ok(Bytes, 'application/octet-stream'), default: PROBLEM },
  });
  documentRoute(app, {
    method: 'put',
    path,
    operationId: 'saveLfsObject',
    summary: "For workers: add a checkpoint's Git LFS object to the hub",
    access: 'admin',
    request: { params, body: contentOf(Bytes, 'application/octet-stream') },
    responses: { 200: ok(z.object({ oid: Oid })), default: PROBLEM },
  });
}
