import { existsSync } from 'node:fs';
import { dirname } from 'node:path/posix';
import type { Source } from '../schema/files.ts';
import type { BareRepo } from './bare-repo.ts';
import type { Git } from './git.ts';
import { deliverLfsObjects, pushLfsObjects } from './lfs/publish.ts';
import type { Environment } from './program.ts';
import { REMOTE_TIMEOUT_MS, userGit } from './source.ts';

export interface Publishing {
  hub: BareRepo;
  source: Source;
  commit: string;
  branch: string;
  push: boolean;
  userEnv: Environment;
}

/** Moves the team's branch in the user's repository, and nothing else there. False when there is nowhere to put it. */
export async function publishBranch(publishing: Publishing): Promise<boolean> {
  const { hub, source, commit, branch, push, userEnv } = publishing;
  const { kind, location } = source;
  // With no leading "+", git moves the branch only forwards.
  const refspec = `${commit}:refs/heads/${branch}`;
  if (location === null) return false;
  if (kind === 'url') {
    if (!push) return false;
    await pushLfsObjects(publishing, location);
    await pushTo(userGit(userEnv), location, refspec, { GIT_DIR: hub.dir });
    return true;
  }

  if (!existsSync(location)) throw new Error(`${location} no longer exists.`);
  const git = userGit(userEnv, location);
  await deliverLfsObjects(publishing, location);
  // The user may have built on the branch since. A partial clone would ask its remote for a commit that it lacks.
  const offline = { env: { GIT_NO_LAZY_FETCH: '1' } };
  const isOnBranch = async (): Promise<boolean> =>
    (await git.ask(['merge-base', '--is-ancestor', commit, `refs/heads/${branch}`], offline)) !== null;
  if (!(await isOnBranch())) {
    // Git itself refuses to fetch into a branch that any worktree has checked out.
    await git.run([
      'fetch',
      '--no-tags',
      '--no-prune',
      '--no-write-fetch-head',
      '--no-recurse-submodules',
      '--no-write-commit-graph',
      hub.dir,
      refspec,
    ]);
    // Git only warns when it turns down a branch whose history is cut off at a place that is new to it.
    if (!(await isOnBranch())) throw new Error(`${location} lacks the history that the branch builds on.`);
  }
  if (!push) return true;
  const remote = await pushRemote(git);
  await pushLfsObjects(publishing, location, remote);
  // Pushing to the remote's URL, and not its name, leaves the remote-tracking branches alone.
  await pushTo(git, await git.run(['remote', 'get-url', '--push', remote]), refspec);
  return true;
}

/** The source's branch, if any, that would keep `branch` from ever being published there at `commit` or beyond. */
export async function branchInTheWay({
  hub,
  source,
  commit,
  branch,
  push,
  userEnv,
}: Publishing): Promise<string | null> {
  if (source.location === null || (source.kind === 'url' && !push)) return null;
  // Git cannot have both a branch and a folder of branches under one name.
  const patterns = [dirname(branch), branch, `${branch}/*`].map((name) => `refs/heads/${name}`);
  const listing = await userGit(userEnv).ask(
    ['ls-remote', '--heads', '--end-of-options', source.location, ...patterns],
    {
      signal: AbortSignal.timeout(REMOTE_TIMEOUT_MS),
    },
  );
  for (const [, tip = '', name = ''] of (listing ?? '').matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm))
    if (name !== branch || !(await hub.isAncestor(tip, commit))) return name;
  return null;
}

async function pushRemote(git: Git): Promise<string> {
  const remotes = (await git.run(['remote'])).split('\n').filter(Boolean);
  const choices = [await git.ask(['config', 'remote.pushDefault']), 'origin', remotes.length === 1 ? remotes[0] : null];
  const remote = choices.find((name) => name && remotes.includes(name));
  if (!remote) throw new Error('There is no remote to push to. Add one named origin, or set remote.pushDefault.');
  return remote;
}

async function pushTo(git: Git, url: string, refspec: string, env: Environment = {}): Promise<void> {
  const flags = ['--quiet', '--no-verify', '--no-follow-tags', '--no-recurse-submodules'];
  await git.run(['push', ...flags, '--end-of-options', url, refspec], {
    env,
    signal: AbortSignal.timeout(REMOTE_TIMEOUT_MS),
  });
}
