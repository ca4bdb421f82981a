import { optionsOf, type TeamPullRequest } from '../../schema/teams/pull-request.ts';
import { branchOf } from '../../schema/teams/team.ts';
import { changeLink } from '../../store/forges/links.ts';
import { recordPullRequest } from '../../store/forges/pull-request.ts';
import { pushedHeadOf } from '../../store/views.ts';
import type { PullRequest } from '../forges/forge.ts';
import { ifRefused } from '../forges/http/refusal.ts';
import { isTeamsOwn, textFor } from './description.ts';
import { change, isDelivered, type Look } from './look.ts';
import { readStanding, type Standing } from './standing.ts';

/** The team's pull request as the forge has it now. It is opened once the forge has work of the team's. */
export async function findOrOpen(look: Look): Promise<PullRequest | null> {
  const known = look.team.forge?.pullRequest;
  const pull = known ? await find(look, known) : await open(look);
  if (pull && (pull.state !== known?.state || pull.draft !== known.draft))
    await change(look, (tx) => recordPullRequest(tx, pull));
  return pull;
}

/** One that was deleted, as Gitea allows, counts as closed. */
async function find(look: Look, known: TeamPullRequest): Promise<PullRequest | null> {
  const { forge, team } = look;
  const pull = await forge.pullRequest(known.number).catch(ifRefused([404], null));
  if (pull) return pull;
  // A token that has lost its access is told the same, but is then refused this list too.
  const listed = (await forge.pullRequestsFrom(branchOf(team.name))).find(({ number }) => number === known.number);
  if (!listed && known.state === 'open')
    await change(look, (tx) => recordPullRequest(tx, { ...known, state: 'closed' }));
  return listed ?? null;
}

async function open(look: Look): Promise<PullRequest | null> {
  const { forge, team, link } = look;
  const options = optionsOf(team.settings.pullRequest);
  if (!options || link.base === null || (pushedHeadOf(team) ?? team.base) === team.base) return null;
  const branch = branchOf(team.name);
  // A server may have opened it and died, or a person may have been quicker.
  const earlier = (await forge.pullRequestsFrom(branch)).findLast(
    (pull) => pull.state === 'open' || (pull.number > link.lastEnded && isTeamsOwn(look, pull)),
  );
  const text = !earlier && (await textFor(look, await readStanding(look)));
  if (!text) return earlier ?? null;
  // A forge's own refusal may say no more than "not found".
  if ((await forge.branchTip(link.base)) === null)
    throw new Error(`the forge no longer has its base, "${link.base}". Choose another branch to merge into.`);
  return forge.openPullRequest({ ...text, branch, base: link.base, draft: options.draft ?? true });
}

/** Brings its text up to date, and makes it ready the first time that the team completes. */
export async function present(look: Look, standing: Standing, pull: PullRequest): Promise<void> {
  const { forge, team, link } = look;
  const text = await textFor(look, standing, pull);
  // A look takes a while, and a forge cannot refuse an edit that would overwrite a person's newer one.
  const latest = text ? await forge.pullRequest(pull.number) : pull;
  if (latest.title !== pull.title || latest.body !== pull.body) return present(look, standing, latest);
  const edited = text
    ? await forge.editPullRequest(pull, text.title === pull.title ? { body: text.body } : text)
    : pull;
  if (link.isPresented || !isDelivered(team)) return;
  const staysAsItIs = !edited.draft || optionsOf(team.settings.pullRequest)?.draft === true;
  const shown = staysAsItIs ? edited : await forge.markReady(edited);
  await change(look, async (tx) => {
    await changeLink(tx, { isPresented: true });
    await recordPullRequest(tx, shown);
  });
}
