import { existsSync } from 'node:fs';
import { dirname } from 'node:path/posix';
import type { Source } from '../../schema/teams/files.ts';
import { CHANGED_ON_REMOTE } from '../../schema/teams/publish-text.ts';
import type { Git } from '../git/git.ts';
import type { BareRepo } from '../hub/bare-repo.ts';
import type { Environment } from '../process/program.ts';
import { deliverLfsObjects, pushLfsObjects } from './lfs-publish.ts';
import { REMOTE_TIMEOUT_MS, userGit } from './source.ts';

export interface Publishing {
  hub: BareRepo;
  source: Source;
  commit: string;
  branch: string;
  push: boolean;
  userEnv: Environment;
}

type Branch = Omit<Publishing, 'push'>;

/** With no leading "+", git moves the branch only forwards. */
const refspecOf = ({ commit, branch }: Branch): string => `${commit}:refs/heads/${branch}`;

export const FETCH = [
  'fetch',
  '--no-tags',
  '--no-prune',
  '--no-write-fetch-head',
  '--no-recurse-submodules',
  '--no-write-commit-graph',
];

export function locationOf({ kind, location }: Source): string {
  if (location === null) throw new Error('The team has no repository.');
  if (kind === 'path' && !existsSync(location)) throw new Error(`${location} no longer exists.`);
  return location;
}

/**
 * Moves the team's branch in the user's repository, and nothing else there. It goes only forwards, unless it stands on
 * one of the `replaced` heads, which Muster put there itself before someone rewrote the branch.
 */
export async function moveLocalBranch(publishing: Branch, replaced: string[]): Promise<void> {
  const { hub, source, commit, branch, userEnv } = publishing;
  const location = locationOf(source);
  const git = userGit(userEnv, location);
  await deliverLfsObjects(publishing, location);
  // The user may have built on the branch since. A partial clone would ask its remote for a commit that it lacks.
  const offline = { env: { GIT_NO_LAZY_FETCH: '1' } };
  const isOnBranch = async (): Promise<boolean> =>
    (await git.ask(['merge-base', '--is-ancestor', commit, `refs/heads/${branch}`], offline)) !== null;
  const tip = replaced.length > 0 && (await git.ask(['rev-parse', '--verify', '--quiet', `refs/heads/${branch}`]));
  const isReplaced = tip && tip !== commit && replaced.includes(tip);
  if (!isReplaced && (await isOnBranch())) return;
  // Git itself refuses to fetch into a branch that any worktree has checked out.
  await git.run([...FETCH, hub.dir, `${isReplaced ? '+' : ''}${refspecOf(publishing)}`]);
  // Git only warns when it turns down a branch whose history is cut off at a place that is new to it.
  if (!(await isOnBranch())) throw new Error(`${location} lacks the history that the branch builds on.`);
}

export async function remoteTip(git: Git, url: string, branch: string, signal?: AbortSignal): Promise<string | null> {
  const ref = `refs/heads/${branch}`;
  const options = { signal, timeoutMs: REMOTE_TIMEOUT_MS };
  const rows = await git.lines(['ls-remote', '--heads', '--end-of-options', url, ref], options);
  return rows.map((row) => row.split('\t')).find(([, name]) => name === ref)?.[0] ?? null;
}

/** Pushes the commit to the team's branch on the remote, wherever the local branch is. */
export async function pushBranch(publishing: Branch, lastPushed: string | null, cancel?: AbortSignal): Promise<void> {
  const { hub, source, commit, branch, userEnv } = publishing;
  const location = locationOf(source);
  const push = async (git: Git, url: string, env: Environment = {}): Promise<void> => {
    // Git would gladly push onto a branch that someone has moved back, and so bring back what they dropped.
    const tip = lastPushed && (await remoteTip(git, url, branch, cancel));
    if (tip && !((await hub.isAncestor(lastPushed, tip)) && (await hub.isAncestor(tip, commit))))
      throw new Error(CHANGED_ON_REMOTE);
    const flags = ['--quiet', '--no-verify', '--no-follow-tags', '--no-recurse-submodules'];
    const options = { env, signal: cancel, timeoutMs: REMOTE_TIMEOUT_MS };
    await git.run(['push', ...flags, '--end-of-options', url, refspecOf(publishing)], options);
  };
  if (source.kind === 'url') {
    await pushLfsObjects(publishing, location);
    await push(userGit(userEnv), location, { GIT_DIR: hub.dir });
    return;
  }

  // The user's repository has the settings and credentials for its remote. This gives it the commit, and moves no ref.
  const git = userGit(userEnv, location);
  await git.run([...FETCH, hub.dir, commit]);
  const remote = await pushRemote(git);
  await pushLfsObjects(publishing, location, remote);
  // Pushing to the remote's URL, and not its name, leaves the remote-tracking branches alone.
  await push(git, await git.run(['remote', 'get-url', '--push', remote]));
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
      timeoutMs: REMOTE_TIMEOUT_MS,
    },
  );
  for (const [, tip = '', name = ''] of (listing ?? '').matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm))
    if (name !== branch || !(await hub.isAncestor(tip, commit))) return name;
  return null;
}

export async function pushRemote(git: Git): Promise<string> {
  const remotes = await git.lines(['remote']);
  const choices = [await git.ask(['config', 'remote.pushDefault']), 'origin', remotes.length === 1 ? remotes[0] : null];
  const remote = choices.find((name) => name && remotes.includes(name));
  if (!remote) throw new Error('There is no remote to push to. Add one named origin, or set remote.pushDefault.');
  return remote;
}
