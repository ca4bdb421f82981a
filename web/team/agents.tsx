import { type ReactNode, useEffect } from 'react';
import { counted } from '../../schema/basics/text.ts';
import { useAccess, useMay } from '../data/access.tsx';
import { USER } from '../data/members.ts';
import type { Member, TeamLog } from '../data/team-log.ts';
import { dollars } from '../format.ts';
import { Disclosure } from '../ui/disclosure.tsx';
import { LongName } from '../ui/long-name.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty, Failure } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { AgentTree } from './agent-tree.tsx';
import { AgentActions, BackgroundCommands } from './agents-actions.tsx';
import { ApprovalCard } from './approval-card.tsx';
import { ContextDetail, ContextUse } from './context.tsx';
import { UnlandedChanges } from './diff-unlanded.tsx';
import { Composer, takesMail } from './mail.tsx';
import { useTeam } from './scope.tsx';
import { Transcript } from './transcript.tsx';
import { WorkflowProgress } from './workflow.tsx';

/** The tab comes back to the member that it last showed. */
const lastShown = new WeakMap<TeamLog, string>();

export function AgentsView({ item }: { item?: string }): ReactNode {
  const { log } = useTeam();
  const name = item ?? lastShown.get(log) ?? [...log.members.keys()].find((other) => other !== USER);
  const member = log.members.get(name ?? '');
  useEffect(() => void (member && lastShown.set(log, member.name)), [log, member]);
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
  const { log } = useTeam();
  const { name, type, external, isWorkflow, turns, costUsd } = member;
  // A member's token reads only its own conversation.
  const own = useAccess().member;
  const mayRead = useMay()('getTranscript') && (own ?? name) === name;
  const facts = external ? [] : [type, member.replies.at(-1)?.model, counted(turns, 'step'), dollars(costUsd)];
  return (
    <div className="stack">
      {log.pendingApprovals.map(
        (approval) => approval.agent === name && <ApprovalCard key={approval.id} approval={approval} />,
      )}
      <section className="panel" aria-label={`Transcript of ${name}`}>
        <header>
          <h2>
            <LongName name={name} />
          </h2>
          <Status of={member} />
          <span className="muted agent-facts">{[...new Set(facts)].filter(Boolean).join(' · ')}</span>
          <AgentActions member={member} />
        </header>
        <Failure error={member.error} />
        {external ? (
          <Empty title="No transcript">Muster does not run this member.</Empty>
        ) : isWorkflow ? (
          <WorkflowProgress name={name} />
        ) : !mayRead ? (
          <Empty title="This token cannot read this transcript" />
        ) : (
          <Transcript member={member} />
        )}
        {takesMail(member) && <Composer to={name} />}
      </section>
      {!external && <BackgroundCommands member={member} />}
      {mayRead && turns > 0 && (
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
