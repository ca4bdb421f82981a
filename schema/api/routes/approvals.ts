import { PageQuery, pageOf } from '../../basics/fields.ts';
import { AnswerApproval, Approval, ApprovalStatus } from '../../teams/approval.ts';
import { route, TEAM } from './route.ts';

export const APPROVAL_ROUTES = {
  listApprovals: route('GET', `${TEAM}/approvals`, {
    access: 'member',
    summary: 'List permission requests, plans and questions',
    query: PageQuery.extend({ status: ApprovalStatus.optional().describe('Only the approvals with this status.') }),
    response: pageOf(Approval),
  }),
  getApproval: route('GET', `${TEAM}/approvals/{approval}`, {
    access: 'member',
    summary: 'Get an approval',
    response: Approval,
  }),
  answerApproval: route('POST', `${TEAM}/approvals/{approval}`, {
    access: 'member',
    summary: 'Answer an approval',
    body: AnswerApproval,
    response: Approval,
  }),
};
