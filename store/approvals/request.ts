import { and, eq, inArray, ne } from 'drizzle-orm';
import { USER } from '../../schema/agents/agent.ts';
import { type AgentRow, type ApprovalRow, approvals } from '../../schema/tables/index.ts';
import type { ApprovalContent } from '../../schema/teams/approval.ts';
import { getAgent } from '../agents/rows.ts';
import { park } from '../agents/transitions.ts';
import { findRow } from '../database/queries.ts';
import { addToInbox } from '../mail/add-to-inbox.ts';
import { only, type Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { approvalView, selectApprovals } from './rows.ts';

/** The answer to a call's request, once there is one. Until then it asks, once, parks the agent and returns null. */
export async function awaitApproval(
  tx: TeamTx,
  agent: AgentRow,
  call: string,
  content: ApprovalContent,
  reviewer: string,
): Promise<ApprovalRow | null> {
  const ofCall = and(
    eq(approvals.agent, agent.name),
    eq(approvals.call, call),
    eq(approvals.kind, content.kind),
    ne(approvals.status, 'withdrawn'),
  );
  const approval =
    (await selectApprovals(tx, ofCall))[0] ?? (await requestApproval(tx, agent, call, content, reviewer));
  if (approval.status !== 'pending') return approval;
  park(tx, agent, { on: 'approval', for: `${content.kind} request ${approval.id}` });
  return null;
}

/** The answer to a call's request, if it has one. It stands even if the call would no longer ask when its agent wakes. */
export function findAnswer(
  db: Reader,
  { teamId, name }: AgentRow,
  call: string,
  kind: ApprovalContent['kind'],
): Promise<ApprovalRow | undefined> {
  const ofCall = and(eq(approvals.teamId, teamId), eq(approvals.agent, name), eq(approvals.call, call));
  return findRow(db, approvals, ofCall, eq(approvals.kind, kind), inArray(approvals.status, ['approved', 'denied']));
}

export async function requestApproval(
  tx: TeamTx,
  agent: AgentRow,
  call: string,
  content: ApprovalContent,
  reviewer: string,
): Promise<ApprovalRow> {
  const values = {
    teamId: tx.team.id,
    agent: agent.name,
    call,
    kind: content.kind,
    content,
    reviewer,
    status: 'pending' as const,
    createdAt: tx.now,
  };
  const approval = only(await tx.insert(approvals).values(values).returning());
  tx.emit('approval.requested', approvalView(approval), agent.name);
  if (content.kind === 'plan' && reviewer !== USER) {
    await addToInbox(tx, await getAgent(tx, reviewer), {
      type: 'plan_approval_request',
      sender: agent.name,
      content: content.request.plan,
      requestId: String(approval.id),
    });
  }
  return approval;
}
