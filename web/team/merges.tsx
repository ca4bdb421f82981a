import type { ReactNode } from 'react';
import type { Merge } from '../../client/index.ts';
import { listSome } from '../../schema/basics/text.ts';
import { describeFlags } from '../../schema/teams/flag-text.ts';
import { cameBack } from '../../schema/teams/merge-text.ts';
import { duration, moment, shortCommit } from '../format.ts';
import { Disclosure } from '../ui/disclosure.tsx';
import { Text, useSome } from '../ui/limits.tsx';
import { Facts, Panel } from '../ui/panel.tsx';
import { Empty } from '../ui/states.tsx';
import { Badge, Status, toneOf } from '../ui/status.tsx';
import { ReviewText } from './review.tsx';
import { MemberLink, TaskLink, useTeam } from './scope.tsx';

export function MergesView(): ReactNode {
  const { team, log } = useTeam();
  const verdict = log.verdict?.head === team.head && log.verdict;
  const rule = team.verify ? <code>{team.verify}</code> : <span className="muted">No verify command</span>;
  return (
    <Panel title="Merge queue" aside={rule}>
      {verdict && (
        <Disclosure
          className="entry"
          startsOpen={!verdict.passed}
          summary={
            <>
              <Badge tone={verdict.passed ? 'good' : 'bad'}>{verdict.passed ? 'passes' : 'fails'}</Badge>
              <span className="grow">The branch as it stands</span>
              <code className="muted">{shortCommit(verdict.head)}</code>
            </>
          }
        >
          <div className="body">
            <Text kind="output" text={verdict.output || 'It printed nothing.'} />
          </div>
        </Disclosure>
      )}
      {log.merges.size === 0 && (
        <Empty title="Nothing has been merged">Changes come here when their task is done.</Empty>
      )}
      <MergeList merges={[...log.merges.values()]} />
    </Panel>
  );
}

/** Rows for a panel: those that came back first, and otherwise the newest. */
export function MergeList({ merges }: { merges: Merge[] }): ReactNode {
  const sorted = merges.toSorted((a, b) => Number(cameBack(b)) - Number(cameBack(a)) || Number(b.id) - Number(a.id));
  const [shown, more] = useSome(sorted, 30);
  return (
    <>
      {shown.map((merge) => (
        <MergeEntry key={merge.id} merge={merge} />
      ))}
      {more}
    </>
  );
}

function MergeEntry({ merge }: { merge: Merge }): ReactNode {
  const { subject, agent, taskId, status, commit, verified, conflicts, reason, flags, output, createdAt, finishedAt } =
    merge;
  const summary = (
    <>
      <Status of={merge} />
      <span className="grow">{subject}</span>
      {flags.length > 0 && <Badge tone="held">flagged</Badge>}
      {merge.review?.verdict === 'approved' && <small className="ink good">✓ reviewed</small>}
      {verified && <small className="ink good">✓ verified</small>}
      {status === 'landed' && reason !== null && <small className="ink bad">not verified</small>}
      <small>
        {agent} · {moment(createdAt)}
      </small>
    </>
  );
  return (
    <Disclosure className="entry" startsOpen={toneOf(merge) === 'bad'} summary={summary}>
      <div className="body">
        <Facts
          of={{
            Why: reason,
            Flagged: describeFlags(flags).join('; '),
            Review: merge.review && <ReviewText review={merge.review} />,
            Author: <MemberLink name={agent} />,
            Task: taskId && <TaskLink id={taskId} />,
            Commit: commit ? <code>{commit}</code> : status === 'landed' && 'The branch already had it all',
            Took: finishedAt && duration(Date.parse(finishedAt) - Date.parse(createdAt)),
            Conflicts: conflicts.length > 0 && <code>{listSome(conflicts, 50)}</code>,
          }}
        />
        {output && <Text kind="output" text={output} />}
      </div>
    </Disclosure>
  );
}
