// Tells whoever asked for a merge how it ended.

import type { Notice } from '../../schema/agents/notice.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { listSome } from '../../schema/basics/text.ts';
import type { ChangeWork, MergeRow } from '../../schema/tables/index.ts';
import { describeCheck } from '../../schema/teams/check.ts';
import { failAgent } from '../agents/end.ts';
import { findLead, getAgent } from '../agents/rows.ts';
import { unpark, wake } from '../agents/transitions.ts';
import { checkOfHead } from '../checks/verdict.ts';
import { tell } from '../conversation/news.ts';
import { addStrike, setStrikes } from '../guards/strikes.ts';
import { closeTask } from '../tasks/lifecycle.ts';
import { getTask } from '../tasks/rows.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { reasonOfMerge } from '../views.ts';

const detailsOf = ({ check, output }: MergeRow): string => (check ? describeCheck(check) : (output ?? ''));

export function rejectionNotice(merge: MergeRow): Notice {
  if (merge.status === 'conflict') return { kind: 'landing-conflict', files: listSome(merge.conflicts) };
  return merge.check
    ? { kind: 'landing-failed', output: detailsOf(merge) }
    : { kind: 'landing-refused', reason: detailsOf(merge) };
}

export async function reportOutcome(tx: TeamTx, merge: MergeRow): Promise<void> {
  if (merge.work.kind === 'change') await answerAuthor(tx, merge, merge.work);
  if (merge.work.kind === 'sync' && merge.status !== 'landed') await reportFailedSync(tx, merge);
}

async function answerAuthor(tx: TeamTx, merge: MergeRow, work: ChangeWork): Promise<void> {
  const author = await getAgent(tx, merge.agent);
  if (merge.status === 'landed') {
    tx.updateAgent(author, { base: work.change.checkpoint, refresh: 'try', conflicts: [] });
    setStrikes(tx, author, { landings: 0 });
    if (merge.taskId !== null) await closeTask(tx, await getTask(tx, merge.taskId), 'completed', work.result);
  } else if (addStrike(tx, author, 'landings') >= LIMITS.failedLandings) {
    const message = `Its change failed to land ${LIMITS.failedLandings} times. The last time: ${reasonOfMerge(merge)}`;
    return failAgent(tx, author, { code: 'failed_landings', message });
  } else {
    tx.updateAgent(author, { refresh: 'force' });
    if (merge.call === null) tell(tx, author, rejectionNotice(merge));
    if (merge.check && tx.team.wasGreen && checkOfHead(tx.team)?.outcome === 'failed')
      tell(tx, author, { kind: 'branch-broken' });
  }
  unpark(tx, author, 'merge');
}

/** A sync has no author to go back to. */
async function reportFailedSync(tx: TeamTx, merge: MergeRow): Promise<void> {
  const lead = await findLead(tx);
  if (!lead) return tx.updateTeam({ trouble: `${merge.subject} did not land: ${reasonOfMerge(merge)}` });
  tell(tx, lead, { kind: 'sync-failed', output: detailsOf(merge) });
  await wake(tx, lead);
}
