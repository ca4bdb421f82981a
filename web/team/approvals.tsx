import type { ReactNode } from 'react';
import type { Approval } from '../../client/index.ts';
import { firstLine } from '../../schema/basics/text.ts';
import { moment } from '../format.ts';
import { Disclosure } from '../ui/disclosure.tsx';
import { Text, useSome } from '../ui/limits.tsx';
import { Facts, Panel } from '../ui/panel.tsx';
import { EmptyPanel } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { gistOf } from '../ui/tool-call.tsx';
import { ApprovalCard } from './approval-card.tsx';
import { ApprovalRequest } from './approval-request.tsx';
import { useTeam } from './scope.tsx';

export function ApprovalsView(): ReactNode {
  const { log } = useTeam();
  const [pending, morePending] = useSome(log.pendingApprovals, 20);
  const [past, morePast] = useSome(
    [...log.approvals.values()].filter(({ status }) => status !== 'pending').reverse(),
    30,
  );
  return (
    <>
      {pending.length === 0 && (
        <EmptyPanel title="Nothing waits for you">
          Permission requests, plans, questions and changes that need your approval appear here.
        </EmptyPanel>
      )}
      {pending.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} />
      ))}
      {morePending}
      {past.length > 0 && (
        <Panel title="Answered">
          {past.map((approval) => (
            <Answered key={approval.id} approval={approval} />
          ))}
          {morePast}
        </Panel>
      )}
    </>
  );
}

function gistOfRequest({ kind, request }: Approval): string {
  if (kind === 'permission') return `${request.tool} ${gistOf({ name: request.tool, input: request.input })}`;
  if (kind === 'landing') return `Landing: ${request.subject}`;
  return firstLine(kind === 'plan' ? `Plan: ${request.plan.trim()}` : (request.questions[0]?.question ?? ''), 200);
}

function Answered({ approval }: { approval: Approval }): ReactNode {
  const { agent, answeredBy, answeredAt, createdAt, feedback, answers } = approval;
  const summary = (
    <>
      <Status of={approval} />
      <strong>{agent}</strong>
      <span className="grow">{gistOfRequest(approval)}</span>
      <small>{[answeredBy && `by ${answeredBy}`, moment(answeredAt ?? createdAt)].filter(Boolean).join(' · ')}</small>
    </>
  );
  return (
    <Disclosure className="entry" summary={summary}>
      <div className="body">
        <ApprovalRequest approval={approval} />
        <Facts of={{ Answers: Object.values(answers ?? {}).join('; '), Note: feedback && <Text text={feedback} /> }} />
      </div>
    </Disclosure>
  );
}
