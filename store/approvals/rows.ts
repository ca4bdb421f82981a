import { and, eq, type SQL } from 'drizzle-orm';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { clip } from '../../schema/basics/text.ts';
import { type ApprovalRow, approvals } from '../../schema/tables/index.ts';
import { type Approval, ApprovalId, type ApprovalStatus } from '../../schema/teams/approval.ts';
import { getAgent } from '../agents/rows.ts';
import { unpark } from '../agents/transitions.ts';
import { readPageById } from '../database/paging.ts';
import { only, type Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

export const wherePending = eq(approvals.status, 'pending');

export function approvalView(approval: ApprovalRow): Approval {
  const { id, content, agent, reviewer, status, feedback, answers, answeredBy, createdAt, answeredAt } = approval;
  return {
    id: String(id),
    ...content,
    agent,
    reviewer,
    status,
    feedback,
    answers,
    answeredBy,
    createdAt: createdAt.toISOString(),
    answeredAt: answeredAt?.toISOString() ?? null,
  };
}

export function selectApprovals(tx: TeamTx, where: SQL | undefined): Promise<ApprovalRow[]> {
  return tx.db
    .select()
    .from(approvals)
    .where(and(eq(approvals.teamId, tx.team.id), where))
    .orderBy(approvals.id);
}

export async function readApproval(db: Reader, teamId: string, id: string): Promise<ApprovalRow> {
  const isIt = and(eq(approvals.teamId, teamId), eq(approvals.id, Number(id)));
  const [approval] = ApprovalId.safeParse(id).success ? await db.select().from(approvals).where(isIt) : [];
  if (!approval) throw new MusterError('request_not_found', `There is no approval "${clip(id, 80)}".`);
  return approval;
}

export async function hasPendingApproval(tx: TeamTx): Promise<boolean> {
  return (await tx.db.$count(approvals, and(eq(approvals.teamId, tx.team.id), wherePending))) > 0;
}

type Closing = Pick<ApprovalRow, 'status'> & Partial<Pick<ApprovalRow, 'feedback' | 'answers' | 'answeredBy'>>;

/** Wakes the agent, whose parked call then finds the outcome. */
export async function closeApproval(tx: TeamTx, { id }: ApprovalRow, closing: Closing): Promise<ApprovalRow> {
  const closed = only(
    await tx
      .update(approvals)
      .set({ ...closing, answeredAt: tx.now })
      .where(eq(approvals.id, id))
      .returning(),
  );
  tx.emit(
    closed.status === 'withdrawn' ? 'approval.withdrawn' : 'approval.answered',
    approvalView(closed),
    closed.agent,
  );
  unpark(tx, await getAgent(tx, closed.agent), 'approval');
  return closed;
}

export async function withdrawApprovals(tx: TeamTx, which: SQL): Promise<void> {
  for (const approval of await selectApprovals(tx, and(wherePending, which)))
    await closeApproval(tx, approval, { status: 'withdrawn' });
}

export function listApprovals(
  db: Reader,
  teamId: string,
  { status, ...page }: PageQuery & { status?: ApprovalStatus },
): Promise<Page<Approval>> {
  const listed = and(eq(approvals.teamId, teamId), status && eq(approvals.status, status));
  return readPageById(db, approvals, listed, page, approvalView);
}
