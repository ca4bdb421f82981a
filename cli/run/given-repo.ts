import { withoutCredentials } from '../../schema/basics/text.ts';
import { findRepo } from '../../schema/teams/repo-names.ts';
import { userGit } from '../../workspace/source/source.ts';
import type { DaemonClient } from '../connection/daemon-client.ts';
import { note } from '../terminal/output.ts';

/**
 * A colleague's clone is on their own machine, where the server cannot read it. This finds the repository of their token
 * that it is a clone of. Null for any other token, and where the checkout itself was given.
 */
export async function givenRemoteOf(daemon: DaemonClient, checkout: string, advice = ''): Promise<string | null> {
  const { repos } = await daemon.call('getAccess', {});
  if (!repos || repos.includes(checkout)) return null;
  const git = userGit(process.env, checkout);
  for (const remote of await git.lines(['remote'])) {
    const given = findRepo(repos, await git.run(['remote', 'get-url', '--', remote]));
    if (!given) continue;
    note(`The team starts from ${withoutCredentials(given)}, so it sees only what you have pushed.${advice}`);
    return given;
  }
  return null;
}
