// The base check: how `setup` and `verify` go before any change has to pass them.

import { and, eq, ne, not } from 'drizzle-orm';
import { USER } from '../../schema/agents/agent.ts';
import type { Notice } from '../../schema/agents/notice.ts';
import { agents, merges, type TeamRow } from '../../schema/tables/index.ts';
import { type CheckSummary, describeCheck } from '../../schema/teams/check.ts';
import { selectAgents, whereNotEnded } from '../agents/rows.ts';
import { tell, withdrawNotices } from '../conversation/news.ts';
import { openMerges, queueMerge } from '../merges/queue.ts';
import { badBaseOf } from '../teams/halt.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

/** For a new team, for new settings, and for another try. It goes ahead of every change in the queue. */
export async function queueBaseCheck(tx: TeamTx, { mayReuse }: { mayReuse: boolean }): Promise<void> {
  if (tx.team.settings.verify === null) return tx.updateTeam({ baseCheck: null });
  tx.updateTeam({ baseCheck: { isDue: true, last: tx.team.baseCheck?.last ?? null } });
  if ((await openMerges(tx, eq(merges.kind, 'base'))).length > 0) return;
  await queueMerge(tx, { work: { kind: 'base', mayReuse }, agent: USER, subject: 'Check the base' });
}

/** What an agent that can change files should know before it runs the checks itself. */
export function baseNotices(team: TeamRow): Notice[] {
  const check = badBaseOf(team);
  return check
    ? [{ kind: check.outcome === 'failed' ? 'base-red' : 'base-unchecked', output: describeCheck(check) }]
    : [];
}

/** Tells the agents that can change files, in place of the news of the kinds in `outdated` that they have yet to read. */
export async function tellWriters(tx: TeamTx, news: Notice[], outdated: Notice['kind'][]): Promise<void> {
  // A conversation that has yet to open gets the news with its opening.
  const hasOpened = ne(agents.turnIndex, agents.contextStart);
  for (const agent of await selectAgents(tx, and(whereNotEnded, hasOpened, not(agents.readOnly)))) {
    withdrawNotices(tx, agent, outdated);
    tell(tx, agent, ...news);
  }
}

/** `before` is the team as it was before the run's verdict. */
export async function recordBaseCheck(
  tx: TeamTx,
  check: CheckSummary,
  before: TeamRow,
  reused: boolean,
): Promise<void> {
  const { id: checkId, outcome, reason, failures } = check;
  tx.updateTeam({ baseCheck: { isDue: false, last: check } });
  tx.emit('team.base_checked', { outcome, reason, failures, checkId, reused });
  const bad = badBaseOf(tx.team);
  if (badBaseOf(before)?.outcome === bad?.outcome) return;

  const news: Notice[] = bad ? baseNotices(tx.team) : [{ kind: 'base-green' }];
  await tellWriters(tx, news, ['base-red', 'base-unchecked', 'base-green']);
}
