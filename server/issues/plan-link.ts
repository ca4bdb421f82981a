// What a team needs from its forge before it starts, so that a wrong token or number is refused in the evening.

import { describeError, invalid, MusterError } from '../../schema/basics/errors.ts';
import type { Source } from '../../schema/teams/files.ts';
import type { ForgeRepository } from '../../schema/teams/forge.ts';
import type { Grant } from '../../schema/teams/person.ts';
import { optionsOf, type PullRequestOptions, type Ticket } from '../../schema/teams/pull-request.ts';
import type { TeamWarning } from '../../schema/teams/team.ts';
import type { CreateTeam } from '../../schema/teams/team-settings.ts';
import { findTeamOnIssue } from '../../store/forges/labellings.ts';
import type { NewLink } from '../../store/forges/links.ts';
import { keyOfRepository, pageOfRepository } from '../../store/forges/polling.ts';
import { isMadeBy } from '../../store/people.ts';
import { remoteOf } from '../../workspace/source/remote-branch.ts';
import { type Forge, ForgeError } from '../forges/forge.ts';
import type { Services } from '../services.ts';
import { issueNumberOf, readTicket } from './ticket.ts';
import { Writers } from './writers.ts';

/** The repository that the team's branch is pushed to. */
export async function repositoryOf({ forges, userEnv }: Services, source: Source): Promise<ForgeRepository> {
  if (source.kind === 'none') throw invalid('An issue or a pull request needs a repo.');
  const { url } = await remoteOf(source, userEnv).catch((error: unknown) => {
    throw new MusterError('invalid_repo', describeError(error));
  });
  return forges.locate(url);
}

/** Null when the request names neither an issue nor a pull request. */
export async function planLink(
  services: Services,
  source: Source,
  { issue, pullRequest }: Pick<CreateTeam, 'issue' | 'pullRequest'>,
): Promise<NewLink | null> {
  const options = optionsOf(pullRequest);
  if (issue === undefined && !options) return null;
  return askForge(services, source, async (forge, repository) => ({
    repository,
    base: options && (await baseOf(forge, repository, source, options)),
    ticket: issue === undefined ? null : await ticketOf(services, forge, issueNumberOf(issue, repository)),
  }));
}

/** A second team on an issue may be meant, but the first then hears no more of it. So it must be the person's own. */
export async function warningsOfIssue(
  { store }: Services,
  { repository, ticket }: NewLink,
  grant: Grant | null,
): Promise<TeamWarning[]> {
  if (!ticket) return [];
  const other = await findTeamOnIssue(store.db, { repositoryKey: keyOfRepository(repository), issue: ticket.number });
  if (!other) return [];
  if (grant && !isMadeBy(other, grant.person))
    throw new MusterError('forbidden', `issue: someone else's team is on issue ${ticket.number}.`);
  const pull = other.forge?.pullRequest;
  const doing = pull?.state === 'open' ? `has pull request #${pull.number} open for` : 'is at work on';
  const message = `Team ${other.name} already ${doing} issue ${ticket.number}. It goes on, but the issue's comments now go to this team.`;
  return [{ source: 'issue', message }];
}

/** For a team that no one at a checkout has started. */
export async function branchToStartFrom(
  services: Services,
  source: Source,
  { baseRef, pullRequest }: CreateTeam,
): Promise<string> {
  const named = baseRef === undefined || baseRef === 'HEAD' ? optionsOf(pullRequest)?.base : branchNameOf(baseRef);
  return named ?? askForge(services, source, async (forge) => (await forge.repository()).defaultBranch);
}

async function askForge<T>(
  services: Services,
  source: Source,
  ask: (forge: Forge, repository: ForgeRepository) => Promise<T>,
): Promise<T> {
  const repository = await repositoryOf(services, source);
  try {
    return await ask(services.forges.open(repository, services.closing), repository);
  } catch (error) {
    throw error instanceof ForgeError ? new MusterError('invalid_repo', error.message) : error;
  }
}

const branchNameOf = (ref: string): string => ref.replace(/^(refs\/heads\/|refs\/remotes\/[^/]+\/|origin\/)/, '');

async function baseOf(
  forge: Forge,
  repository: ForgeRepository,
  { ref }: Source,
  { base }: PullRequestOptions,
): Promise<string> {
  const { defaultBranch, mayPush } = await forge.repository();
  if (!mayPush) {
    throw new MusterError(
      'invalid_repo',
      `The token's account, ${await forge.account()}, may not write to ${pageOfRepository(repository)}.`,
    );
  }
  if (base !== undefined) {
    if ((await forge.branchTip(base)) === null) throw invalid(`pullRequest.base: the forge has no branch "${base}".`);
    return base;
  }
  const started = ref && branchNameOf(ref);
  return started && started !== 'HEAD' && (await forge.branchTip(started)) !== null ? started : defaultBranch;
}

async function ticketOf({ forges }: Services, forge: Forge, number: number): Promise<Ticket> {
  const issue = await forge.issue(number);
  if (!issue) throw invalid(`issue: the repository has no issue ${number}.`);
  if (!issue.isOpen) throw invalid(`issue: issue ${number} is closed.`);
  return readTicket(forge, await Writers.of(forge, forges.bots), issue);
}
