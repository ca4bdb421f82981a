// Finds the issues that writers have labelled, and keeps each as it stood then.

import type { TeamRow, TriggerRow } from '../../schema/tables/index.ts';
import type { Grant } from '../../schema/teams/person.ts';
import type { Ticket } from '../../schema/teams/pull-request.ts';
import { branchOf } from '../../schema/teams/team.ts';
import {
  addLabelling,
  changeLabelling,
  findTeamOnIssue,
  isKnownLabelling,
  waitingLabellings,
} from '../../store/forges/labellings.ts';
import type { Forge, Issue, Labelling } from '../forges/forge.ts';
import { showStatus } from '../issues/status-comment.ts';
import { readTicket } from '../issues/ticket.ts';
import type { Writers } from '../issues/writers.ts';
import type { Services } from '../services.ts';

export interface TriggerLook {
  services: Services;
  forge: Forge;
  writers: Writers;
  trigger: TriggerRow;
  grant: Grant | null;
}

const EDITED =
  '**Muster has not started on this.** Its author has no write access, and it may have been edited since it was labelled. Read it, and label it anew.';
const WITHDRAWN = '**Muster has not started on this.** It was closed, or lost its label, while it waited.';

export async function collectIssues(look: TriggerLook): Promise<void> {
  const { services, forge, trigger } = look;
  const { db } = services.store;
  const { id: triggerId, repositoryKey, label } = trigger;
  const issues = await forge.issuesLabelled(label);
  for (const waiting of await waitingLabellings(db, triggerId)) {
    if (issues.some(({ number }) => number === waiting.issue)) continue;
    await changeLabelling(db, waiting, { ticket: null });
    if (waiting.said) await showStatus(look, waiting.issue, { text: WITHDRAWN, facts: WITHDRAWN });
  }
  for (const issue of issues) {
    const labelling = await forge.lastLabelling(issue.number, label);
    if (!labelling || (await isKnownLabelling(db, { repositoryKey, id: labelling.id }))) continue;
    const owner = await findTeamOnIssue(db, { repositoryKey, issue: issue.number });
    if (owner && (await isAboutToLeave(forge, owner))) continue;
    const ticket = owner ? null : await ticketOf(look, issue, labelling);
    await addLabelling(db, {
      repositoryKey,
      id: labelling.id,
      triggerId,
      issue: issue.number,
      labelledAt: labelling.at,
      ticket,
    });
  }
}

/** Its pull request has ended, which its own next look will show. A label put on meanwhile is a new try, and must wait. */
async function isAboutToLeave(forge: Forge, team: Pick<TeamRow, 'name' | 'forge'>): Promise<boolean> {
  if (team.forge?.pullRequest?.state !== 'open') return false;
  return (await forge.pullRequestsFrom(branchOf(team.name))).every(({ state }) => state !== 'open');
}

/** Null when the labelling is to start no team. An issue's form can put a label on in an outsider's name. */
async function ticketOf(look: TriggerLook, listed: Issue, { by, at }: Labelling): Promise<Ticket | null> {
  const { forge, writers } = look;
  const { number, author } = listed;
  if (!(await writers.mayInstruct(by))) return null;
  // Read anew, and before the forge is asked about edits: the list may be older than the label.
  const issue = await forge.issue(number);
  if (!issue) return null;
  if ((await writers.mayInstruct(author)) || !(await forge.mayHaveChangedSince(number, at)))
    return readTicket(forge, writers, issue, at);
  await showStatus(look, number, { text: EDITED, facts: EDITED });
  return null;
}
