import type { ReactNode } from 'react';
import type { Report, TimeSpent } from '../../client/index.ts';
import { counted } from '../../schema/basics/text.ts';
import { describeFlags } from '../../schema/teams/flag-text.ts';
import { sharesOf } from '../../schema/teams/run-text.ts';
import { Meter } from '../charts/meter.tsx';
import { useCall } from '../data/query.ts';
import { asJson, dollars, duration, inWords, percent, shortCommit } from '../format.ts';
import { LineCounts } from '../ui/changes.tsx';
import { Disclosure } from '../ui/disclosure.tsx';
import { Text, useSome } from '../ui/limits.tsx';
import { Facts, Panel } from '../ui/panel.tsx';
import { Loaded } from '../ui/states.tsx';
import { Badge, Status } from '../ui/status.tsx';
import { ReviewText } from './review.tsx';
import { MemberLink, TaskLink, useTeam } from './scope.tsx';

export function ReportView(): ReactNode {
  const { team, log } = useTeam();
  // It runs git, so not at every event.
  const revision = [team.status, team.reason, team.head, log.pendingApprovals.length, Math.floor(log.seq / 50)].join();
  const query = useCall('getReport', { team: team.name }, { revision });
  return (
    <Loaded query={query} what="the report">
      {(report) => <Sections report={report} />}
    </Loaded>
  );
}

function Sections({ report }: { report: Report }): ReactNode {
  const { needsAttention, landed, files, findings, tasks, agents, shelved, markdown } = report;
  return (
    <>
      <Summary report={report} />
      <List title="Needs attention" items={needsAttention} row={(text) => <Text text={text} />} />
      <List title="Findings" items={findings} row={(finding) => <Finding finding={finding} />} />
      <List
        title="Review"
        items={landed.flatMap(({ subject, review }) => (review ? [{ subject, review }] : []))}
        row={({ subject, review }) => (
          <div className="two-lines">
            <strong>{subject}</strong>
            <ReviewText review={review} />
          </div>
        )}
      />
      <List
        title="Failed agents"
        items={agents.filter(({ status }) => status === 'failed')}
        row={({ name, error }) => (
          <>
            <MemberLink name={name} /> <Text text={error ?? ''} />
          </>
        )}
      />
      <List
        title="Unfinished tasks"
        items={tasks.filter(({ status }) => status !== 'completed')}
        row={(task) => (
          <>
            <Status of={task} /> <TaskLink id={task.id} />
            <Text text={[task.subject, task.result].filter(Boolean).join(': ')} chars={400} />
          </>
        )}
      />
      <div className="columns even">
        <List
          title="Landed"
          items={landed}
          row={({ commit, subject, agent, flags, reason }) => (
            <>
              {commit && <code className="muted">{shortCommit(commit)}</code>}
              <span className="grow two-lines">
                {subject}
                {reason !== null && <small className="ink bad">not verified</small>}
                {flags.length > 0 && <small className="ink held">Flagged: {describeFlags(flags).join('; ')}</small>}
              </span>{' '}
              <MemberLink name={agent} />
            </>
          )}
        />
        <List
          title="Files"
          items={files}
          row={(file) => (
            <>
              <code className="grow">{file.path}</code> <LineCounts {...file} />
            </>
          )}
        />
      </div>
      <List
        title="Shelved work"
        items={shelved}
        row={({ ref, reason }) => (
          <>
            <code>{ref}</code> <Text text={reason} />
          </>
        )}
      />
      {report.time && report.time.elapsedMs > 0 && <Time time={report.time} />}
      <Disclosure className="panel" summary="As Markdown, for a pull request">
        <div className="body">
          <textarea className="mono" aria-label="The report as Markdown" rows={16} readOnly value={markdown} />
        </div>
      </Disclosure>
    </>
  );
}

function Summary({ report: { team, verification, agents } }: { report: Report }): ReactNode {
  const { passed, command, check, output = '' } = verification ?? {};
  const notPassed = check?.outcome === 'could_not_run' ? 'could not run' : 'fails';
  return (
    <Panel title="Summary">
      <Facts
        of={{
          Result: team.result && <Text text={team.result} chars={20_000} />,
          Output: team.structuredOutput != null && <Text kind="code" text={asJson(team.structuredOutput)} />,
          Branch: (
            <>
              <code>{team.branch}</code> at <code>{shortCommit(team.head)}</code>
              {team.published ? ', published' : ', not published'}
            </>
          ),
          Verify: command ? (
            <>
              <Badge tone={passed === null ? 'quiet' : passed ? 'good' : 'bad'}>
                {passed === null ? 'not run on this commit' : passed ? 'passes' : notPassed}
              </Badge>{' '}
              <code>{command}</code>
              {passed === false && <Text kind="output" text={check?.failures || output} />}
            </>
          ) : (
            'There is no verify command, so Muster has tested nothing.'
          ),
          Cost: `${dollars(team.costUsd)} for ${counted(team.turns, 'turn')} by ${counted(agents.length, 'agent')}`,
        }}
      />
    </Panel>
  );
}

function Time({ time }: { time: TimeSpent }): ReactNode {
  const queued = time.queuedMs > 0 && `; commands waited ${duration(time.queuedMs)} for a core, added up`;
  return (
    <Panel
      title="Where the time went"
      aside={
        <span className="muted">
          {duration(time.elapsedMs)}
          {queued}
        </span>
      }
    >
      {sharesOf(time).map(({ part, ms, share }) => (
        <div key={part} className="row">
          <span className="grow">{part}</span>
          <span className="number">{duration(ms)}</span>
          <Meter share={share} label={part} tone="active" />
          <span className="number muted">{percent(share)}</span>
        </div>
      ))}
    </Panel>
  );
}

function Finding({ finding }: { finding: Report['findings'][number] }): ReactNode {
  const { file, line, severity, verdict, outcome, agent, summary, failureScenario } = finding;
  return (
    <div className="two-lines">
      <span className="actions">
        {severity && <Badge tone={severity === 'important' ? 'bad' : 'quiet'}>{inWords(severity)}</Badge>}
        <code>{line === null ? file : `${file}:${line}`}</code>
        <small>{[agent, verdict?.toLowerCase(), outcome && inWords(outcome)].filter(Boolean).join(' · ')}</small>
      </span>
      <Text text={summary} />
      <div className="muted">
        <Text text={failureScenario} />
      </div>
    </div>
  );
}

function List<T>({ title, items, row }: { title: string; items: T[]; row(item: T): ReactNode }): ReactNode {
  const [shown, more] = useSome([...items.entries()], 20);
  if (items.length === 0) return null;
  return (
    <Panel title={title} aside={<span className="muted">{items.length}</span>}>
      {shown.map(([position, item]) => (
        <div key={position} className="row">
          {row(item)}
        </div>
      ))}
      {more}
    </Panel>
  );
}
