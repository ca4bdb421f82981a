import { and, eq, inArray, isNull, not, type SQL } from 'drizzle-orm';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { firstLine } from '../../schema/basics/text.ts';
import { type AgentRow, type MergeRow, type MergeWork, merges, type TaskRow } from '../../schema/tables/index.ts';
import type { Merge } from '../../schema/teams/merge.ts';
import { park } from '../agents/transitions.ts';
import { readPageById } from '../database/paging.ts';
import { findRow } from '../database/queries.ts';
import { findMendOf } from '../mends/rows.ts';
import { withdrawReview } from '../reviews/outcome.ts';
import { findEarlierReview } from '../reviews/rounds.ts';
import { only, type Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { mergeView } from '../views.ts';
import { requestMergeJob } from './lease.ts';
import { returnToLine } from './places.ts';

const SUBJECT_CHARS = 72;
/** As a limit, more than a team ever has open. */
export const ALL = 10_000;

/** The others only run the checks, and are no merge to a user. */
const SHOWN_KINDS: MergeRow['kind'][] = ['change', 'sync', 'pushed', 'revert'];
export const whereShown = inArray(merges.kind, SHOWN_KINDS);
export const whereRunnable = not(merges.blocked);
export const whereBlockedOnChecks = and(merges.blocked, eq(merges.status, 'queued'), isNull(merges.waitsFor));

type NewMerge = Pick<MergeRow, 'work' | 'agent' | 'subject'> & Partial<Pick<MergeRow, 'call' | 'taskId'>>;

export async function queueMerge(tx: TeamTx, fields: NewMerge): Promise<MergeRow> {
  const values = {
    ...fields,
    teamId: tx.team.id,
    kind: fields.work.kind,
    status: 'queued' as const,
    conflicts: [],
    createdAt: tx.now,
  };
  const merge = only(await tx.insert(merges).values(values).returning());
  reportMerge(tx, merge);
  requestMergeJob(tx);
  return merge;
}

/** Queues an agent's changes and parks it until they have landed or come back. */
export async function queueChange(
  tx: TeamTx,
  agent: AgentRow,
  { task, result, call }: { task?: TaskRow; result: string | null; call?: string },
): Promise<void> {
  const { base, checkpoint, conflicts } = agent;
  const earlierReview = await findEarlierReview(tx, agent, task?.id ?? null);
  const open = await findMendOf(tx, agent);
  const mend = open && open.id === base.mend?.id ? { id: open.id, work: open.work, subject: open.subject } : undefined;
  const work: MergeWork = { kind: 'change', change: { base, checkpoint }, conflicts, result, earlierReview, mend };
  const title = mend?.subject ?? task?.subject ?? agent.description ?? `Changes by ${agent.name}`;
  const merge = await queueMerge(tx, {
    work,
    agent: agent.name,
    subject: firstLine(title, SUBJECT_CHARS),
    call,
    taskId: task?.id,
  });
  await returnToLine(tx, agent.name);
  park(tx, agent, { on: 'merge', for: merge.subject });
}

export async function saveMerge(tx: TeamTx, merge: MergeRow, changes: Partial<MergeRow>): Promise<void> {
  Object.assign(merge, only(await tx.update(merges).set(changes).where(eq(merges.id, merge.id)).returning()));
  reportMerge(tx, merge);
}

function reportMerge(tx: TeamTx, merge: MergeRow): void {
  if (SHOWN_KINDS.includes(merge.kind)) tx.emit('merge.updated', mergeView(merge), merge.agent);
}

export function openMerges(tx: TeamTx, where?: SQL, limit = 1): Promise<MergeRow[]> {
  return tx.db
    .select()
    .from(merges)
    .where(and(eq(merges.teamId, tx.team.id), isNull(merges.finishedAt), where))
    .orderBy(merges.id)
    .limit(limit);
}

/** Something has changed, so the merges that could not be checked get another try. */
export async function unblockMerges(tx: TeamTx): Promise<void> {
  const blocked = await openMerges(tx, whereBlockedOnChecks, ALL);
  for (const merge of blocked) await saveMerge(tx, merge, { blocked: false, check: null, output: null });
  if (blocked.length > 0) requestMergeJob(tx);
}

/** Takes open merges out of the queue. A worker that is verifying one finds it closed, and lands nothing. */
export async function cancelMerges(tx: TeamTx, reason: string, agent?: string): Promise<void> {
  for (const merge of await openMerges(tx, agent === undefined ? undefined : eq(merges.agent, agent), ALL))
    await cancelMerge(tx, merge, reason);
}

export async function cancelMerge(tx: TeamTx, merge: MergeRow, reason: string): Promise<void> {
  const review = await withdrawReview(tx, merge, 'The change that it was reviewing has been withdrawn.');
  const output = `Withdrawn. ${reason}`;
  await saveMerge(tx, merge, { status: 'failed', check: null, waitsFor: null, review, output, finishedAt: tx.now });
  tx.signals.push(['workers', { type: 'withdrawn', mergeId: merge.id }]);
}

export async function findMergeOfCall(tx: TeamTx, agent: AgentRow, call: string): Promise<MergeRow | undefined> {
  const ofCall = and(eq(merges.teamId, tx.team.id), eq(merges.agent, agent.name), eq(merges.call, call));
  return findRow(tx.db, merges, ofCall);
}

export function findMerge(db: Reader, teamId: string, id: string): Promise<MergeRow | undefined> {
  return findRow(db, merges, and(eq(merges.teamId, teamId), eq(merges.id, Number(id)), whereShown));
}

export function listMerges(db: Reader, teamId: string, page: PageQuery): Promise<Page<Merge>> {
  return readPageById(db, merges, and(eq(merges.teamId, teamId), whereShown), page, mergeView);
}
