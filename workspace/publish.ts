import { existsSync } from 'node:fs';
import type { Source } from '../schema/files.ts';
import type { BareRepo } from './bare-repo.ts';
import type { Git } from './git.ts';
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
export async function publishBranch({ hub, source, commit, branch, push, userEnv }: Publishing): Promise<boolean> {
  const { kind, location } = source;
  // With no leading "+", git moves the branch only forwards.
  const refspec = `${commit}:refs/heads/${branch}`;
  if (location === null) return false;
  if (kind === 'url') {
    if (push) await pushTo(userGit(userEnv), location, refspec, { GIT_DIR: hub.dir });
    return push;
  }

  if (!existsSync(location)) throw new Error(`${location} no longer exists.`);
  const git = userGit(userEnv, location);
  if ((await git.ask(['rev-parse', '--verify', '--quiet', `refs/heads/${branch}`])) !== commit) {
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
  }
  // Pushing to the remote's URL, and not its name, leaves the remote-tracking branches alone.
  if (push) await pushTo(git, await git.run(['remote', 'get-url', '--push', 'origin']), refspec);
  return true;
}

async function pushTo(git: Git, url: string, refspec: string, env: Environment = {}): Promise<void> {
  const flags = ['--quiet', '--no-verify', '--no-follow-tags', '--no-recurse-submodules'];
  await git.run(['push', ...flags, '--end-of-options', url, refspec], {
    env,
    signal: AbortSignal.timeout(REMOTE_TIMEOUT_MS),
  });
}
