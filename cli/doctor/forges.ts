// The forges that MUSTER_FORGES names, and the one that this checkout pushes to, with this shell's tokens.

import { awakeDeadline } from '../../schema/basics/awake-time.ts';
import type { ForgeRepository } from '../../schema/teams/forge.ts';
import { parseRemote } from '../../schema/teams/repo-names.ts';
import { ForgeError } from '../../server/forges/forge.ts';
import { Forges } from '../../server/forges/forges.ts';
import { isOnSite, repositoryAt } from '../../server/forges/remote.ts';
import { type ForgeSite, hasToken, whyNoToken } from '../../server/forges/site.ts';
import { defaultRemote, userGit } from '../../workspace/source/source.ts';
import type { Config } from '../config/config.ts';
import { type Finding, ok, skipped, warning } from './check.ts';

const PATIENCE_MS = 10_000;
const AT_STAKE = 'Only pull requests need it. docs/pull-requests.md says what token to use.';

export async function checkForges(config: Config, hasGit: boolean): Promise<Finding[]> {
  const remote = hasGit ? await checkoutRemote(config) : null;
  const forges = new Forges(config.forges, config.env, (message) => process.stderr.write(`${message}\n`));
  const findings = config.forges.sites.flatMap((site) => {
    const repository = remote && isOnSite(remote, site) ? repositoryAt(remote, site) : null;
    return site.isListed || repository ? [checkForge(forges, site, repository)] : [];
  });
  return Promise.all(findings);
}

async function checkoutRemote({ env }: Config): Promise<URL | null> {
  const git = userGit(env, process.cwd());
  const name = (await git.ask(['rev-parse', '--git-dir'])) && (await defaultRemote(git));
  return name ? parseRemote(await git.run(['remote', 'get-url', '--push', name])) : null;
}

async function checkForge(forges: Forges, site: ForgeSite, repository: ForgeRepository | null): Promise<Finding> {
  if (site.token === null && !site.isListed) return skipped(`${whyNoToken(site)} Only pull requests need it.`);
  if (!hasToken(site)) return warning(whyNoToken(site), AT_STAKE);
  const signal = awakeDeadline(PATIENCE_MS);
  try {
    const whose = `${site.tokenVariable} is the token of ${await forges.accountOn(site, signal)} on ${site.host}`;
    if (!repository) return ok(`${whose}.`);
    const { mayPush } = await forges.open(repository, signal).repository();
    const name = `${repository.owner}/${repository.name}`;
    if (mayPush) return ok(`${whose}, who may push to ${name}.`);
    return warning(`${whose}, who may not push to ${name}.`, 'For pull requests, give that account write access.');
  } catch (error) {
    if (signal.aborted) return warning(`${site.host} did not answer within ${PATIENCE_MS / 1_000} s.`, AT_STAKE);
    if (error instanceof ForgeError) return warning(error.message, AT_STAKE);
    throw error;
  }
}
