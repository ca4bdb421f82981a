import { eq, inArray } from 'drizzle-orm';
import type { Snapshot } from '../../schema/files.ts';
import { LIMITS } from '../../schema/limits.ts';
import type { Notice } from '../../schema/notice.ts';
import { type MergeRow, merges, type TeamRow } from '../../schema/tables/index.ts';
import { listSome, tailOf } from '../../schema/text.ts';
import { failAgent } from '../agents/end.ts';
import { LeaseLost, rethrowDeletedAsLost } from '../agents/lease.ts';
import { findLead, getAgent } from '../agents/rows.ts';
import { rouse, setStrikes, strike, tell, unpark } from '../agents/transitions.ts';
import type { Store } from '../store.ts';
import { closeTask } from '../tasks/lifecycle.ts';
import { getTask } from '../tasks/rows.ts';
import type { TeamTx } from '../team-tx.ts';
import { noteProgress, reviseRefs } from '../teams/progress.ts';
import { inTeam } from '../transaction.ts';
import { isVerified } from '../views.ts';
import { type MergeLease, releaseMergeQueue } from './lease.ts';
import { openMerges, saveMerge } from './queue.ts';

export type Verdict = NonNullable<TeamRow['verdict']>;

export type MergeOutcome = { /** What `verify` said about the head that results. */ verdict?: Verdict } & (
  | { status: 'landed'; head: Snapshot; output: string | null }
  | { status: 'conflict'; conflicts: string[] }
  | { status: 'failed'; output: string }
);

export function underMergeLease<T>(store: Store, lease: MergeLease, work: (tx: TeamTx) => Promise<T> | T): Promise<T> {
  return inTeam(store, lease.teamId, (tx) => {
    if (tx.team.mergeFence !== lease.fence) throw new LeaseLost();
    return work(tx);
  }).catch(rethrowDeletedAsLost);
}

/** A merge that has broken off before may be what breaks it, so it is tried alone. */
const canShareVerify = ({ kind, attempts }: MergeRow): boolean => kind === 'change' && attempts === 0;

/**
 * The oldest open merge, and up to `most` in all where those behind it can be verified with it. With none, the lease
 * ends in the same transaction, so no merge is left unattended.
 */
export async function beginNextMerges(
  tx: TeamTx,
  most: number,
): Promise<{ batch: MergeRow[]; team: TeamRow } | undefined> {
  const { paused, verdict, head } = tx.team;
  const isRed = verdict?.commit === head.commit && !verdict.passed;
  const open = paused ? [] : await openMerges(tx, undefined, isRed ? 1 : most);
  if (open.length === 0) return releaseMergeQueue(tx);
  const end = open.findIndex((merge) => !canShareVerify(merge));
  const batch = end === -1 ? open : open.slice(0, Math.max(1, end));
  for (const merge of batch) await saveMerge(tx, merge, { status: 'verifying', attempts: merge.attempts + 1 });
  return { batch, team: tx.team };
}

/** Puts a merge back in the queue. An attempt that broke off through no fault of the change does not count. */
export async function postponeMerge(
  tx: TeamTx,
  id: number,
  { reason, counts }: { reason: string | null; counts: boolean },
): Promise<void> {
  const [merge] = await openMerges(tx, eq(merges.id, id));
  if (merge)
    await saveMerge(tx, merge, { status: 'queued', attempts: merge.attempts - (counts ? 0 : 1), output: reason });
}

/**
 * Landing is this one transaction: it moves the head, completes the tasks and wakes the authors, or does nothing.
 * `outcomes` are those of the batch's first merges, each on top of the one before. The rest go back in the queue.
 */
export async function recordMergeOutcomes(
  tx: TeamTx,
  batch: MergeRow[],
  judgedUnder: TeamRow,
  outcomes: MergeOutcome[],
): Promise<void> {
  const ids = batch.map(({ id }) => id);
  const judged = await openMerges(tx, inArray(merges.id, ids.slice(0, outcomes.length)), outcomes.length);
  const stands = judged.length === outcomes.length && gateOf(judgedUnder) === gateOf(tx.team);
  for (const [place, id] of ids.entries()) {
    const [merge, outcome] = [judged[place], outcomes[place]];
    if (stands && merge && outcome) await recordOutcome(tx, merge, outcome, outcomes.at(-1)?.verdict);
    else await postponeMerge(tx, id, { reason: null, counts: false });
  }
}

async function recordOutcome(tx: TeamTx, merge: MergeRow, outcome: MergeOutcome, ofBatch?: Verdict): Promise<void> {
  const { verdict } = outcome;
  if (verdict) {
    tx.updateTeam({ verdict, wasGreen: tx.team.wasGreen || verdict.passed });
    tx.emit('team.verified', { head: verdict.commit, passed: verdict.passed, output: verdict.output });
  }
  const moves = outcome.status === 'landed' && outcome.head.commit !== tx.team.head.commit;
  if (moves) {
    tx.updateTeam({ head: outcome.head });
    reviseRefs(tx);
    noteProgress(tx);
  }
  await saveMerge(tx, merge, {
    status: outcome.status,
    commit: moves ? outcome.head.commit : null,
    verified: outcome.status === 'landed' && (ofBatch?.passed ?? isVerified(tx.team)),
    output: outcome.status === 'conflict' ? `Conflicts in ${listSome(outcome.conflicts)}` : outcome.output,
    conflicts: outcome.status === 'conflict' ? outcome.conflicts : [],
    finishedAt: tx.now,
  });
  if (merge.work.kind === 'change') await answerAuthor(tx, merge, merge.work);
  else if (merge.status !== 'landed') await reportFailedChore(tx, merge);
}

/** The settings that decide whether a commit is green. */
export function gateOf({ settings: { verify, verifyOn, verifyTimeoutMs, setup }, env }: TeamRow): string {
  return JSON.stringify([verify, verifyOn, verifyTimeoutMs, setup, env]);
}

export function rejectionNotice({ status, conflicts, output }: MergeRow): Notice {
  return status === 'conflict'
    ? { kind: 'landing-conflict', files: listSome(conflicts) }
    : { kind: 'landing-failed', output: output ?? '' };
}

async function answerAuthor(
  tx: TeamTx,
  merge: MergeRow,
  work: Extract<MergeRow['work'], { kind: 'change' }>,
): Promise<void> {
  const author = await getAgent(tx, merge.agent);
  if (merge.status === 'landed') {
    tx.updateAgent(author, { base: work.change.checkpoint, refresh: 'try', conflicts: [] });
    setStrikes(tx, author, { landings: 0 });
    if (merge.taskId !== null) await closeTask(tx, await getTask(tx, merge.taskId), 'completed', work.result);
  } else if (strike(tx, author, 'landings') >= LIMITS.failedLandings) {
    const message = `Its change failed to land ${LIMITS.failedLandings} times. The last time: ${tailOf(merge.output ?? '', 1_000)}`;
    return failAgent(tx, author, { code: 'failed_landings', message });
  } else {
    tx.updateAgent(author, { refresh: 'force' });
    if (merge.call === null) tell(tx, author, rejectionNotice(merge));
  }
  unpark(tx, author, 'merge');
}

/** A sync or a check has no author to go back to. */
async function reportFailedChore(tx: TeamTx, merge: MergeRow): Promise<void> {
  const output = merge.output ?? '';
  if (merge.kind === 'check') return tx.updateTeam({ verdict: { commit: tx.team.head.commit, passed: false, output } });
  const lead = await findLead(tx);
  if (!lead) return tx.updateTeam({ trouble: `${merge.subject} did not land: ${tailOf(output, 1_000)}` });
  tell(tx, lead, { kind: 'sync-failed', output });
  await rouse(tx, lead);
}
