import type { AnswerApproval, Approval } from '../../schema/teams/approval.ts';
import { answerApproval } from '../../store/approvals/answer.ts';
import { approvalView, listApprovals, readApproval } from '../../store/approvals/rows.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { assertStillMember } from '../access/permitted.ts';
import { actorName, type Principal } from '../access/principal.ts';
import { changeTeam, type Handlers, teamList, teamOf } from '../http/handler.ts';

export async function answerAs(
  tx: TeamTx,
  principal: Principal,
  id: string,
  answer: AnswerApproval,
): Promise<Approval> {
  await assertStillMember(tx, principal);
  return approvalView(await answerApproval(tx, id, answer, actorName(principal), principal.grant?.limits));
}

export const approvalHandlers = {
  listApprovals: teamList(listApprovals),
  getApproval: async (call) =>
    approvalView(await readApproval(call.store.db, (await teamOf(call)).id, call.params.approval)),
  answerApproval: (call) => changeTeam(call, (tx) => answerAs(tx, call.principal, call.params.approval, call.body)),
} satisfies Partial<Handlers>;
