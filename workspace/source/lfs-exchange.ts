// Moves Git LFS objects between a hub and the user's repository or its remote, with the user's credentials.

import { writeFile } from 'node:fs/promises';
import { isAbsolute, join, resolve } from 'node:path';
import { MusterError } from '../../schema/basics/errors.ts';
import { listSome } from '../../schema/basics/text.ts';
import type { Source } from '../../schema/teams/files.ts';
import { configEnv, type Git, GitError, type GitSetting, settingsIn } from '../git/git.ts';
import { initWithAlternates } from '../git/repo-files.ts';
import type { BareRepo } from '../hub/bare-repo.ts';
import { NO_GIT_LFS } from '../lfs/filter.ts';
import { type LfsFile, lfsFilesIn, oidsOf, usesLfs } from '../lfs/pointers.ts';
import { DamagedObject, LfsStore } from '../lfs/store.ts';
import { withScratchFolder } from '../paths/scratch-folder.ts';
import type { Environment } from '../process/program.ts';
import { defaultRemote, REMOTE_TIMEOUT_MS, userGit } from './source.ts';

const REMOTE_SETTING = /^((lfs|http|credential|url|ssh)\.|remote\..+\.(\w*url|proxy)$|core\.(sshcommand|askpass)$)/;

export interface LfsPeer {
  hub: BareRepo;
  /** The user's repository, as a path or a URL. */
  location: string;
  /** A commit of the user's own, whose `.lfsconfig` counts. An agent's could send the objects anywhere. */
  trusted: string | null;
  userEnv: Environment;
}

/** The user's own commit that the team started from, or was last synced with. */
export async function trustedCommit(hub: BareRepo, { cloneInfo, reach }: Source): Promise<string | null> {
  return cloneInfo && !reach ? hub.git.run(['rev-parse', `${cloneInfo}^1`]) : null;
}

/** Where git-lfs keeps the objects of the user's repository. */
export async function storeOf(repository: Git): Promise<LfsStore> {
  const gitDir = await repository.run(['rev-parse', '--path-format=absolute', '--git-common-dir']);
  return new LfsStore(resolve(gitDir, (await repository.ask(['config', 'lfs.storage'])) ?? 'lfs'));
}

export async function assertGitLfs(userEnv: Environment): Promise<void> {
  if ((await userGit(userEnv).ask(['lfs', 'version'])) !== null) return;
  throw new MusterError('invalid_repo', `${NO_GIT_LFS} the server. Install it there and on every worker.`);
}

/** Brings the LFS objects of `commit` into the hub. Returns the files that the user's own settings leave as pointers. */
export async function importLfsObjects(peer: LfsPeer, commit: string, from?: string): Promise<LfsFile[]> {
  const { hub, location, userEnv } = peer;
  if (!(await usesLfs(hub.git, commit))) return [];
  await assertGitLfs(userEnv);
  const files = await lfsFilesIn(hub.git, commit);
  const missing = (): LfsFile[] => files.filter(({ oid }) => !hub.lfs.has(oid));
  const repository = isAbsolute(location) ? userGit(userEnv, location) : null;
  let damaged: string[] = [];
  try {
    if (repository) await hub.lfs.takeFrom(await storeOf(repository), oidsOf(files));
  } catch (error) {
    if (!(error instanceof DamagedObject)) throw error;
    // The remote may have sound copies.
    damaged = error.oids;
  }
  if (missing().length === 0) return [];

  const remote = repository ? (from ?? (await defaultRemote(repository))) : 'origin';
  const cause =
    remote === null ? 'The repository has no remote to get them from.' : await download(peer, remote, commit, files);
  if (cause === null || missing().length === 0) return missing();
  const sentence = (state: string, isDamaged: boolean): string => {
    const paths = missing().flatMap(({ oid, path }) => (damaged.includes(oid) === isDamaged ? [path] : []));
    return paths.length > 0 ? `The Git LFS objects of these files are ${state}: ${listSome(paths)}. ` : '';
  };
  throw new MusterError('invalid_repo', `${sentence('damaged', true)}${sentence('missing', false)}${cause}`);
}

/** Null when git-lfs has got all that it was set to get, and otherwise why not. */
function download(peer: LfsPeer, remote: string, commit: string, files: LfsFile[]): Promise<string | null> {
  return withGitLfs(peer, null, async (git, store) => {
    const args = ['lfs', 'fetch', '--', remote, commit];
    const result = await git.attempt(args, { timeoutMs: REMOTE_TIMEOUT_MS });
    await peer.hub.lfs.takeFrom(store, oidsOf(files));
    return result.exitCode === 0
      ? null
      : `To go without them, name them in lfs.fetchexclude. ${new GitError(args, result).message}`;
  });
}

/** Sends objects of the hub to the remote, which takes those that it lacks. For a URL, `remote` is `origin`. */
export function uploadLfsObjects(peer: LfsPeer, remote: string, oids: string[]): Promise<void> {
  return withGitLfs(peer, peer.hub.lfs, async (git) => {
    const push = ['lfs', 'push', '--object-id', '--', remote];
    // Git-lfs before 3.4 takes them only as arguments.
    for (let start = 0; start < oids.length; start += 1_000) {
      const args = [...push, ...oids.slice(start, start + 1_000)];
      const result = await git.attempt(args, { timeoutMs: REMOTE_TIMEOUT_MS });
      if (result.exitCode !== 0)
        throw new GitError(['lfs push'], { ...result, stderr: `${result.stderr}${result.stdout}` });
    }
  });
}

/** Git-lfs writes settings and logs to the repository that it runs in, so it is given one of its own, and by default a store too. */
async function withGitLfs<T>(
  peer: LfsPeer,
  given: LfsStore | null,
  use: (git: Git, store: LfsStore) => Promise<T>,
): Promise<T> {
  const { hub, location, trusted, userEnv } = peer;
  return withScratchFolder(join(hub.dir, 'lfs-'), async (scratch) => {
    const objectFormat = await hub.git.run(['rev-parse', '--show-object-format']);
    // A GIT_DIR or a store that the environment named would also hold for a remote that is a path.
    const gitDir = join(scratch, '.git');
    const store = given ?? new LfsStore(join(gitDir, 'lfs'));
    const more: GitSetting[] = [['lfs.storage', store.root]];
    await initWithAlternates(gitDir, { objectFormat, settings: [], alternates: [hub.dir], more });
    await hub.shareShallowRoots(gitDir);
    if (trusted) await writeFile(join(gitDir, 'HEAD'), `${trusted}\n`);
    const settings: GitSetting[] = isAbsolute(location)
      ? await remoteSettingsOf(userGit(userEnv, location))
      : [['remote.origin.url', location]];
    const git = userGit(userEnv, scratch);
    // The environment's settings come after a repository's, as they do in git itself.
    Object.assign(git.env, configEnv([...settings, ...settingsIn(userEnv)]));
    return await use(git, store);
  });
}

/** What a repository's own configuration says about reaching its remotes. */
async function remoteSettingsOf(repository: Git): Promise<GitSetting[]> {
  const rows = await repository.list(['config', '-z', '--local', '--includes', '--list']);
  const settings = rows.map((row): GitSetting => {
    const [key = '', value = 'true'] = row.split(/\n(.*)/s);
    return [key, value];
  });
  return settings.filter(([key]) => REMOTE_SETTING.test(key) && key !== 'lfs.storage');
}
