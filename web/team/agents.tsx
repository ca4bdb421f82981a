import type { ReactNode } from 'react';
import { counted } from '../../schema/basics/text.ts';
import { useAction } from '../data/action.ts';
import { USER } from '../data/members.ts';
import type { Member } from '../data/team-log.ts';
import { dollars } from '../format.ts';
import { Disclosure } from '../ui/disclosure.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty, Failure } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { AgentTree } from './agent-tree.tsx';
import { ApprovalCard } from './approval-card.tsx';
import { ContextDetail, ContextUse } from './context.tsx';
import { UnlandedChanges } from './diff-unlanded.tsx';
import { Composer, takesMail } from './mail.tsx';
import { useTeam } from './scope.tsx';
import { Transcript } from './transcript.tsx';
import { WorkflowProgress } from './workflow.tsx';

export function AgentsView({ item }: { item?: string }): ReactNode {
  const { members } = useTeam().log;
  const name = item ?? [...members.keys()].find((other) => other !== USER);
  const member = members.get(name ?? '');
  return (
    <div className={name && 'master-detail'}>
      <Panel title="Agents">
        <AgentTree step={60} selected={name} />
      </Panel>
      {member ? <AgentDetail key={name} member={member} /> : name && <Empty title={`There is no member ${name}`} />}
    </div>
  );
}

function AgentDetail({ member }: { member: Member }): ReactNode {
  const { team, log } = useTeam();
  const { call, isBusy, error } = useAction();
  const { name, type, external, isWorkflow, turns, costUsd } = member;
  const stop = (): void => {
    if (confirm(`Stop ${name} and its subagents for good?`)) call('stopAgent', { team: team.name, agent: name });
  };
  const facts = external ? [] : [type, member.replies.at(-1)?.model, counted(turns, 'turn'), dollars(costUsd)];
  return (
    <div className="stack">
      {log.pendingApprovals.map(
        (approval) => approval.agent === name && <ApprovalCard key={approval.id} approval={approval} />,
      )}
      <section className="panel" aria-label={`Transcript of ${name}`}>
        <header>
          <h2>{name}</h2>
          <Status of={member} />
          <span className="muted grow">{[...new Set(facts)].filter(Boolean).join(' · ')}</span>
          {['queued', 'running', 'waiting'].includes(member.status) && (
            <button type="button" className="danger small" disabled={isBusy} onClick={stop}>
              Stop agent
            </button>
          )}
        </header>
        <Failure error={error ?? member.error} />
        {external ? (
          <Empty title="No transcript">Muster does not run this member.</Empty>
        ) : isWorkflow ? (
          <WorkflowProgress name={name} />
        ) : (
          <Transcript member={member} />
        )}
        {takesMail(member) && <Composer to={name} />}
      </section>
      {turns > 0 && (
        <Disclosure
          className="panel"
          summary={
            <>
              <span className="grow">Context and cache</span>
              <ContextUse member={member} />
            </>
          }
        >
          <ContextDetail member={member} />
        </Disclosure>
      )}
      {!external && (
        <Disclosure className="panel" summary="Changes that have not landed">
          <UnlandedChanges member={member} />
        </Disclosure>
      )}
    </div>
  );
}
