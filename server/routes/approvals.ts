import { USER } from '../../schema/agent.ts';
import { answerApproval } from '../../store/approvals/answer.ts';
import { approvalView, listApprovals, readApproval } from '../../store/approvals/rows.ts';
import { changeTeam, type Handlers, teamOf } from '../handler.ts';

export const approvalHandlers = {
  listApprovals: async (call) => listApprovals(call.store.db, (await teamOf(call)).id, call.query),
  getApproval: async (call) =>
    approvalView(await readApproval(call.store.db, (await teamOf(call)).id, call.params.approval)),
  answerApproval: (call) =>
    changeTeam(call, (tx) => answerApproval(tx, call.params.approval, call.body, USER), approvalView),
} satisfies Partial<Handlers>;
