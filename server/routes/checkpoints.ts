import { existsSync } from 'node:fs';
import { z } from 'zod';
import { CheckpointUpload } from '../../schema/api/checkpoint-upload.ts';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import { gitObject } from '../../workspace/git/git-object.ts';
import { addLoose } from '../../workspace/git/loose-objects.ts';
import { teamRef } from '../../workspace/hub/bare-repo.ts';
import { authorize, reachTeam } from '../access/principal.ts';
import { readJsonBody, validate, validateParam } from '../http/input.ts';
import { contentOf, documentRoute, ok, PROBLEM, TeamParams } from '../http/openapi.ts';
import { hubOf } from '../repos/hubs.ts';
import type { App, Services } from '../services.ts';

const COMMIT_HEAD = /^tree [0-9a-f]{40,64}\n(parent [0-9a-f]{40,64}\n)+author .+\ncommitter .+\n\n/;

const EXAMPLE: CheckpointUpload = {
  ref: 'refs/checkpoints/7/0b1f6c52-6d0e-4c57-9d53-2f6a8f0c41e7',
  objects: [{ type: 'commit', base64: 'dHJlZSA0YjgyNWRjNg==' }],
};

/** Takes a worker's small checkpoints. Larger ones come as a git push. */
export function mountCheckpoints(app: App, { store, layout }: Services): void {
  documentRoute(app, {
    method: 'post',
    path: '/git/{team}/checkpoints',
    operationId: 'saveCheckpoint',
    summary: "For workers: add a checkpoint's objects to the hub; it cannot move the team's branch",
    access: 'admin',
    request: { params: TeamParams, body: contentOf(CheckpointUpload, undefined, EXAMPLE) },
    responses: {
      200: ok(z.object({ commit: z.string().describe("The id of the checkpoint's commit.") })),
      default: PROBLEM,
    },
  });
  app.post('/git/:team/checkpoints', async (context) => {
    const { principal } = context.var;
    const name = context.req.param('team');
    authorize(principal, { access: 'admin', writes: true, team: name });
    const upload = validate(CheckpointUpload, await readJsonBody(context.req.raw));
    const team = await reachTeam(store.db, principal, validateParam('team', name));
    const { objectFormat } = team.source;
    const objects = upload.objects.map(({ type, base64 }) =>
      gitObject(objectFormat, type, Buffer.from(base64, 'base64')),
    );
    const commit = objects.at(-1);
    if (commit?.type !== 'commit' || !COMMIT_HEAD.test(commit.content.toString()))
      throw invalid('The last of the objects must be a commit.');

    const { dir } = hubOf(layout, team);
    const ref = { name: teamRef(team.id, upload.ref), commit: commit.id };
    await addLoose(dir, { objects, ref, isDurable: store.mode === 'cluster' }).catch((error: unknown) => {
      throw existsSync(dir) ? error : new MusterError('team_not_found', `Team ${name} has been deleted.`);
    });
    return context.json({ commit: commit.id });
  });
}
