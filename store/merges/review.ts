// A change to protected paths waits for a person. Its merge holds one fixed tree, so an answer covers no other.
import { eq } from 'drizzle-orm';
import { USER } from '../../schema/agents/agent.ts';
import { listSome } from '../../schema/basics/text.ts';
import { type ApprovalRow, type MergeRow, merges } from '../../schema/tables/index.ts';
import { getAgent } from '../agents/rows.ts';
import { requestApproval } from '../approvals/request.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { reportOutcome } from './authors.ts';
import { requestMergeJob } from './lease.ts';
import { ALL, openMerges, reviewKey, saveMerge, withdrawReview } from './queue.ts';

export async function askForReview(tx: TeamTx, merge: MergeRow, paths: string[]): Promise<void> {
  const { id, subject, flags, work } = merge;
  if (work.kind !== 'change') return;
  const request = { mergeId: String(id), subject, tree: work.change.checkpoint.tree, paths, flags };
  await requestApproval(tx, await getAgent(tx, merge.agent), reviewKey(merge), { kind: 'landing', request }, USER);
}

/** The protected paths have changed, so each change that waits is looked at again, and asks anew if it still has to. */
export async function reopenReviews(tx: TeamTx): Promise<void> {
  for (const merge of await openMerges(tx, eq(merges.status, 'in_review'), ALL)) {
    await withdrawReview(tx, merge);
    await saveMerge(tx, merge, { status: 'queued', blocked: false, output: null });
    requestMergeJob(tx);
  }
}

export async function applyReview(tx: TeamTx, { content, status, feedback }: ApprovalRow): Promise<void> {
  if (content.kind !== 'landing') return;
  const { mergeId, paths } = content.request;
  const [merge] = await openMerges(tx, eq(merges.id, Number(mergeId)));
  if (merge?.work.kind !== 'change') return;
  if (status === 'approved') {
    const work = { ...merge.work, approvedPaths: paths };
    await saveMerge(tx, merge, { status: 'queued', blocked: false, output: null, work });
    return requestMergeJob(tx);
  }
  const output = `A person refused the change to protected files: ${listSome(paths)}.${feedback ? ` They said: ${feedback}` : ''}`;
  await saveMerge(tx, merge, { status: 'failed', blocked: false, output, finishedAt: tx.now });
  await reportOutcome(tx, merge);
}
