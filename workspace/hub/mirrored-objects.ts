import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { CheckpointUpload } from '../../schema/api/checkpoint-upload.ts';
import { describeError } from '../../schema/basics/errors.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { configEnv, Git, GitError } from '../git/git.ts';
import type { GitObject } from '../git/git-object.ts';
import { addLoose } from '../git/loose-objects.ts';
import type { Layout } from '../layout.ts';
import { lfsFilesIn, oidsOf } from '../lfs/pointers.ts';
import { post } from '../network/post.ts';
import { BareRepo, teamRef } from './bare-repo.ts';
import { MirroredLfs } from './mirrored-lfs.ts';
import { type HubServer, HubUnreachable, type Saving, type TeamAddress, type TeamObjects } from './team-objects.ts';

const PUSH_PATIENCE_MS = 120_000;
/** A server that has frozen must not hold a transfer for ever. */
const SERVER_SILENCE_S = 30;
const SERVER_AWAY =
  /unable to access|RPC failed|hung up|early EOF|unexpected disconnect|Connection (reset|refused)|error: 5\d\d|Authentication failed|could not read Username/i;
/** The server answers but cannot write, as when its disk is full. It does not always pass on why. */
const HUB_UNWRITABLE =
  /No space left|quota exceeded|diskspace|unable to (create temporary|migrate|write)|couldn't write/i;
const REF_LOCKED = /cannot lock ref/;

function assertHubWritable(said: string): void {
  if (HUB_UNWRITABLE.test(said))
    throw new HubUnreachable(`The server cannot write to its hub. Its disk may be full. ${said}`);
}

const fitsOneRequest = (objects: GitObject[]): boolean =>
  objects.length > 0 && objects.reduce((sum, { content }) => sum + 2 * content.length + 50, 0) < LIMITS.bodyBytes;

export function mirroredObjects(layout: Layout, team: TeamAddress, server: HubServer): TeamObjects {
  const repo = new BareRepo(layout.mirror(team.hub));
  const url = `${server.url.replace(/\/+$/, '')}/git/${team.name}`;
  const settings = {
    'http.extraHeader': `Authorization: Bearer ${server.token}`,
    'http.lowSpeedLimit': '1',
    'http.lowSpeedTime': String(SERVER_SILENCE_S),
  };
  const remote = Git.isolated({ GIT_DIR: repo.dir, ...configEnv(Object.entries(settings)) });
  const asOutage = (error: unknown): unknown =>
    error instanceof GitError && SERVER_AWAY.test(error.message)
      ? new HubUnreachable(`The server at MUSTER_URL is out of reach. ${error.message}`)
      : error;

  async function push(ref: string, commit: string, signal: AbortSignal): Promise<void> {
    try {
      await remote.run(['push', '--quiet', '--no-thin', url, `+${commit}:${ref}`], { signal });
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      assertHubWritable(error.message);
      // A server that was killed can leave a ref locked for good. The ref only keeps the commit, so another will do.
      if (REF_LOCKED.test(error.message) && !ref.endsWith(commit)) return push(`${ref}-${commit}`, commit, signal);
      throw asOutage(error);
    }
  }

  /** A push takes seven processes, and this none. False when it is refused. */
  async function upload(ref: string, objects: GitObject[], signal: AbortSignal): Promise<boolean> {
    const body = JSON.stringify({
      ref,
      objects: objects.map(({ type, content }) => ({ type, base64: content.toString('base64') })),
    } satisfies CheckpointUpload);
    const headers = { authorization: `Bearer ${server.token}`, 'content-type': 'application/json' };
    const { status, text } = await post(`${url}/checkpoints`, { headers, body, signal }, SERVER_SILENCE_S * 1_000)
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch((error: unknown) => {
        signal.throwIfAborted();
        throw new HubUnreachable(`The server at MUSTER_URL is out of reach. ${describeError(error)}`);
      });
    if (status !== 200) assertHubWritable(text);
    return status === 200;
  }

  async function transfer({ ref, commit, newObjects: objects = [] }: Saving, signal: AbortSignal): Promise<void> {
    const uploading = fitsOneRequest(objects) && upload(ref, objects, signal);
    // Once the request is on its way, so that the mirror and the hub are written side by side.
    const mirroring = setImmediate().then(() =>
      addLoose(repo.dir, { objects, ref: { name: teamRef(team.id, ref), commit } }),
    );
    // An upload that outlived a failure could move the ref back from a later checkpoint.
    await Promise.allSettled([uploading, mirroring]);
    await mirroring;
    // A proxy may refuse what it lets git send. If the server itself refuses, the push says why.
    if (!(await uploading)) await push(ref, commit, signal);
  }

  /** Giving up would throw away the result of a command that cannot be run again, so it outwaits a restart. */
  async function patiently(send: () => Promise<void>, signal?: AbortSignal): Promise<void> {
    const deadline = Date.now() + PUSH_PATIENCE_MS;
    for (let tries = 1; ; tries++, await sleep(500, undefined, { signal })) {
      try {
        return await send();
      } catch (error) {
        if (!(error instanceof HubUnreachable) || Date.now() > deadline) throw error;
        if (tries === 1) server.onDelay(error);
      }
    }
  }

  const lfs = new MirroredLfs(repo.lfs, url, server);
  return {
    repo,
    objectFormat: team.source.objectFormat,
    async fetch(commits, signal) {
      await repo.create(team.source.objectFormat);
      const wanted = [...new Set(commits)];
      // A commit alone is not enough: a fetch that was killed may have left it without its files.
      if ((await repo.git.ask(['rev-list', '--objects', '--quiet', ...wanted, '--not', '--all'])) !== null) return;
      const refspecs = wanted.map((commit) => `+${commit}:${teamRef(team.id, `refs/fetched/${commit}`)}`);
      await repo.fetch(url, refspecs, remote, signal).catch((error: unknown) => Promise.reject(asOutage(error)));
    },
    add: (objects) => addLoose(repo.dir, { objects }),
    save: (saving, signal) => patiently(() => transfer(saving, signal), signal),
    fetchLfsObjects: async (tree) => lfs.download(oidsOf(await lfsFilesIn(repo.git, tree))),
    async saveLfsObject(oid, content) {
      await repo.lfs.add(oid, content);
      await patiently(() => lfs.upload(oid));
    },
  };
}
