import type { ReactNode } from 'react';
import type { Report, TimeSpent } from '../../client/index.ts';
import { describeFlags } from '../../schema/teams/flag-text.ts';
import { mendedBy } from '../../schema/teams/merge-text.ts';
import { sharesOf } from '../../schema/teams/run-text.ts';
import { Meter } from '../charts/meter.tsx';
import { shelfCommand } from '../data/fetch-command.ts';
import { useCall } from '../data/query.ts';
import { inPageWords } from '../data/words.ts';
import { duration, inWords, percent, shortCommit } from '../format.ts';
import { FileHeading, Totals } from '../ui/changes-files.tsx';
import { CopyableCommand } from '../ui/copy.tsx';
import { Disclosure } from '../ui/disclosure.tsx';
import { Text, useSome } from '../ui/limits.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { Panel } from '../ui/panel.tsx';
import { Loaded } from '../ui/states.tsx';
import { Badge, Status } from '../ui/status.tsx';
import { DiffLink, MergeList } from './merges.tsx';
import { Summary } from './report-summary.tsx';
import { ReviewText } from './review.tsx';
import { MemberLink, TaskLink, useTeam } from './scope.tsx';

const CLOCK_MS = 10_000;

export function ReportView(): ReactNode {
  const { team, log } = useTeam();
  // No event tells of the time that passes while it works.
  const everyMs = team.status === 'running' && CLOCK_MS;
  const query = useCall('getReport', { team: team.name }, { revision: `${log.seq} ${team.updatedAt}`, everyMs });
  return (
    <Loaded query={query} what="the report">
      {(report) => <Sections report={report} />}
    </Loaded>
  );
}

function Sections({ report }: { report: Report }): ReactNode {
  const { team, needsAttention, landed, rejected, files, findings, tasks, agents, shelved, markdown } = report;
  const unmended = rejected.filter((merge) => !mendedBy(merge, landed));
  return (
    <>
      <Summary report={report} />
      <List title="Needs attention" items={needsAttention} row={(text) => <Text text={text} />} />
      {unmended.length > 0 && (
        <Panel title="Changes that did not land">
          <MergeList merges={unmended} />
        </Panel>
      )}
      <List
        title="Failed agents"
        items={agents.filter(({ status }) => status === 'failed')}
        row={({ name, error }) => (
          <>
            <MemberLink name={name} /> <Text text={inPageWords(error ?? '')} />
          </>
        )}
      />
      <List
        title="Unfinished tasks"
        items={tasks.filter(({ status }) => status !== 'completed')}
        row={(task) => (
          <>
            <Status of={task} /> <TaskLink id={task.id} />
            <div className="grow two-lines">
              <Text text={task.subject} />
              {task.result && <Markdown text={inPageWords(task.result)} chars={400} />}
            </div>
          </>
        )}
      />
      <List
        title="Flagged"
        items={landed.filter(({ flags }) => flags.length > 0)}
        row={(merge) => (
          <div className="two-lines">
            <DiffLink merge={merge}>{merge.subject}</DiffLink>
            <Text text={describeFlags(merge.flags).join('\n')} />
          </div>
        )}
      />
      <List title="Findings" items={findings} row={(finding) => <Finding finding={finding} />} />
      <List
        title="Review"
        items={landed.flatMap((merge) => (merge.review ? [{ merge, review: merge.review }] : []))}
        row={({ merge, review }) => (
          <div className="two-lines">
            <DiffLink merge={merge}>{merge.subject}</DiffLink>
            <ReviewText review={review} />
          </div>
        )}
      />
      <div className="columns even">
        <List
          title="Landed"
          items={landed}
          row={(merge) => (
            <>
              {merge.commit && <code className="muted commit">{shortCommit(merge.commit)}</code>}
              <span className="grow two-lines">
                <DiffLink merge={merge}>{merge.subject}</DiffLink>
                {merge.reason !== null && <small className="ink bad">not verified</small>}
                {tasks.some(({ id, reverted }) => reverted && id === merge.taskId) && <small>reverted since</small>}
              </span>
              {merge.taskId && <TaskLink id={merge.taskId} />} <MemberLink name={merge.agent} />
            </>
          )}
        />
        <List
          title="Files"
          aside={<Totals files={files} />}
          items={files}
          row={(file) => <FileHeading file={file} />}
        />
      </div>
      <List
        title="Shelved work"
        items={shelved}
        row={({ ref, agent, taskId, reason }) => (
          <div className="grow spaced">
            <span>
              <MemberLink name={agent} /> {taskId && <TaskLink id={taskId} />}
            </span>
            <Text text={reason} />
            <CopyableCommand command={shelfCommand(team, ref, location.origin)} />
          </div>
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
          <span className="number muted share">{percent(share)}</span>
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
      <Markdown text={summary} />
      <div className="muted">
        <Markdown text={failureScenario} />
      </div>
    </div>
  );
}

interface ListProps<T> {
  title: string;
  /** By default, how many there are. */
  aside?: ReactNode;
  items: T[];
  row(item: T): ReactNode;
}

function List<T>({ title, aside, items, row }: ListProps<T>): ReactNode {
  const [shown, more] = useSome([...items.entries()], 20);
  if (items.length === 0) return null;
  return (
    <Panel title={title} aside={aside ?? <span className="muted">{items.length}</span>}>
      {shown.map(([position, item]) => (
        <div key={position} className="row">
          {row(item)}
        </div>
      ))}
      {more}
    </Panel>
  );
}
