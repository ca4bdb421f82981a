import { type ReactNode, useEffect } from 'react';
import type { Merge } from '../../client/index.ts';
import { listSome } from '../../schema/basics/text.ts';
import { describeFlags } from '../../schema/teams/flag-text.ts';
import { cameBack, mendedBy } from '../../schema/teams/merge-text.ts';
import { duration, moment, shortCommit } from '../format.ts';
import { Link, teamPath } from '../router.tsx';
import { Disclosure } from '../ui/disclosure.tsx';
import { Text, useSome } from '../ui/limits.tsx';
import { Facts, Panel } from '../ui/panel.tsx';
import { Empty, Failure } from '../ui/states.tsx';
import { Badge, Status } from '../ui/status.tsx';
import { hasDiff, viewOfMerge } from './diff-views.ts';
import { CheckOutput } from './merges-output.tsx';
import { ReviewText } from './review.tsx';
import { MemberLink, TaskLink, useTeam } from './scope.tsx';
import { stepPath } from './transcript-address.ts';

export function MergesView({ item }: { item?: string }): ReactNode {
  const { team, log } = useTeam();
  const all = [...log.merges.values()];
  const isFailed = (merge: Merge): boolean => cameBack(merge) && !mendedBy(merge, all);
  const [failed, others] = [all.filter(isFailed), all.filter((merge) => !isFailed(merge))];
  const verdict = log.verdict?.head === team.head && log.verdict;
  const rule = team.verify ? <code>{team.verify}</code> : <span className="muted">No verify command</span>;
  return (
    <>
      {item !== undefined && !log.merges.has(item) && <Failure error={`This team has no merge ${item}.`} />}
      {failed.length > 0 && (
        <Panel title="Failed" aside={<span className="muted">{failed.length}</span>}>
          <MergeList merges={failed} current={item} />
        </Panel>
      )}
      <Panel title="Merge queue" aside={rule}>
        {verdict && (
          <Disclosure
            className="entry"
            startsOpen={!verdict.passed}
            summary={
              <>
                <Badge tone={verdict.passed ? 'good' : 'bad'}>{verdict.passed ? 'passes' : 'fails'}</Badge>
                <span className="grow">The branch as it stands</span>
                <code className="muted commit">{shortCommit(verdict.head)}</code>
              </>
            }
          >
            <div className="body">
              <Output {...verdict} />
            </div>
          </Disclosure>
        )}
        {others.length === 0 && (
          <Empty title="Nothing has been merged">Changes come here when their task is done.</Empty>
        )}
        <MergeList merges={others} current={item} />
      </Panel>
    </>
  );
}

const OPEN_FAILURES = 5;

/** Rows for a panel. Failures that nothing has mended come first, then what is under way, then the newest. */
export function MergeList({ merges, current }: { merges: Merge[]; current?: string }): ReactNode {
  const all = [...useTeam().log.merges.values()];
  const ranked = merges
    .map((merge) => {
      const mend = mendedBy(merge, all);
      const isFailed = cameBack(merge) && !mend;
      return { merge, mend, isFailed, rank: isFailed ? 0 : merge.finishedAt === null ? 1 : 2 };
    })
    .sort((a, b) => a.rank - b.rank || Number(b.merge.id) - Number(a.merge.id));
  const [first, more] = useSome(ranked, 30);
  const shown = [...first, ...ranked.slice(first.length).filter(({ merge }) => merge.id === current)];
  useEffect(() => {
    if (current) document.getElementById(`merge-${current}`)?.scrollIntoView({ block: 'nearest' });
  }, [current]);
  return (
    <>
      {shown.map(({ merge, mend, isFailed }, position) => (
        <Disclosure
          key={`${merge.id} ${merge.id === current}`}
          id={`merge-${merge.id}`}
          className={merge.id === current ? 'entry merge current' : 'entry merge'}
          startsOpen={merge.id === current || merge.status === 'in_review' || (isFailed && position < OPEN_FAILURES)}
          summary={<Heading merge={merge} isMended={mend !== undefined} />}
        >
          <Details merge={merge} mend={mend} />
        </Disclosure>
      ))}
      {more}
    </>
  );
}

function Heading({ merge, isMended }: { merge: Merge; isMended: boolean }): ReactNode {
  const { subject, agent, status, verified, reason, flags, review, createdAt } = merge;
  const wasSentBack = review?.verdict === 'changes_requested';
  const setback = wasSentBack ? 'sent back' : status;
  return (
    <>
      {isMended || wasSentBack ? (
        <Badge tone={isMended ? 'quiet' : 'bad'}>{isMended ? `${setback}, mended` : setback}</Badge>
      ) : (
        <Status of={merge} />
      )}
      <span className="grow">{subject}</span>
      {flags.length > 0 && <Badge tone="attention">flagged</Badge>}
      {review?.verdict === 'approved' && <small className="ink good">✓ reviewed</small>}
      {verified && <small className="ink good">✓ verified</small>}
      {status === 'landed' && reason !== null && <small className="ink bad">not verified</small>}
      <small>
        {agent} · {moment(createdAt)}
      </small>
    </>
  );
}

function Details({ merge, mend }: { merge: Merge; mend?: Merge }): ReactNode {
  const { team, log } = useTeam();
  const { id, agent, taskId, status, commit, conflicts, reason, flags, review, createdAt, finishedAt } = merge;
  const turn = log.turnOfMerge(id);
  const step = (log.members.get(agent)?.replies.findLastIndex(({ index }) => index === turn?.index) ?? -1) + 1;
  // The output of one that a review sent back is that review again.
  const isSaidByReview = review?.verdict === 'changes_requested';
  return (
    <div className="body">
      <Facts
        of={{
          Why: !isSaidByReview && reason,
          Conflicts: conflicts.length > 0 && <code>{listSome(conflicts, 50)}</code>,
          Mended: mend && <Link to={teamPath(team.name, 'merges', mend.id)}>It landed later, in merge {mend.id}</Link>,
          Flagged: flags.length > 0 && <Text text={describeFlags(flags).join('\n')} />,
          Review: review && <ReviewText review={review} />,
          Task: taskId && (
            <>
              <TaskLink id={taskId} /> {log.tasks.get(taskId)?.subject}
            </>
          ),
          Author: (
            <>
              <MemberLink name={agent} />
              {step > 0 && (
                <>
                  {' · '}
                  <Link to={stepPath(team.name, agent, step)}>Step {step} in its transcript</Link>
                </>
              )}
            </>
          ),
          Change: hasDiff(merge) && <DiffLink merge={merge}>Read the diff</DiffLink>,
          Commit: commit ? <code>{commit}</code> : status === 'landed' && 'The branch already had it all',
          Took: finishedAt && duration(Date.parse(finishedAt) - Date.parse(createdAt)),
        }}
      />
      {!isSaidByReview && merge.output !== reason && <Output {...merge} />}
    </div>
  );
}

function Output({ checkId, output }: Pick<Merge, 'checkId' | 'output'>): ReactNode {
  return checkId ? <CheckOutput id={checkId} /> : output && <Text kind="output" text={output} />;
}

export function DiffLink({ merge, children }: { merge: Merge; children: ReactNode }): ReactNode {
  const to = teamPath(useTeam().team.name, 'diff', viewOfMerge(merge.id));
  return hasDiff(merge) ? <Link to={to}>{children}</Link> : <span>{children}</span>;
}
