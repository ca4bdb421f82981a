import { PageQuery, pageOf } from '../../basics/fields.ts';
import { AnswerApproval, Approval, ApprovalStatus } from '../../teams/approval.ts';
import { type Route, TEAM } from './route.ts';

export const APPROVAL_ROUTES = {
  listApprovals: {
    method: 'GET',
    path: `${TEAM}/approvals`,
    access: 'member',
    summary: 'List permission requests, plans and questions',
    query: PageQuery.extend({ status: ApprovalStatus.optional() }),
    response: pageOf(Approval),
  },
  getApproval: {
    method: 'GET',
    path: `${TEAM}/approvals/{approval}`,
    access: 'member',
    summary: 'Get an approval',
    response: Approval,
  },
  answerApproval: {
    method: 'POST',
    path: `${TEAM}/approvals/{approval}`,
    access: 'member',
    summary: 'Answer an approval',
    body: AnswerApproval,
    response: Approval,
  },
} as const satisfies Record<string, Route>;
