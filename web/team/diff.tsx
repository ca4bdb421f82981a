import type { ReactNode } from 'react';
import { clip } from '../../schema/basics/text.ts';
import { useCommentDrafts } from '../data/diff-comments.ts';
import { type FollowUp, useFollowUp } from '../data/follow-up.ts';
import { useCall } from '../data/query.ts';
import { useClient } from '../data/session.ts';
import { shortCommit } from '../format.ts';
import { Link, navigate, teamPath } from '../router.tsx';
import { Changes } from '../ui/changes-files.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Status } from '../ui/status.tsx';
import { ApprovalCard, useMayAnswer } from './approval-card.tsx';
import { SendComments, useLineComments } from './diff-comments.tsx';
import { approvalIn, type LandingApproval, listViews, mergesIn, queryOf, warningsIn } from './diff-views.ts';
import { MemberLink, TaskLink, useTeam } from './scope.tsx';

export function DiffView({ item = '' }: { item?: string }): ReactNode {
  return (
    <>
      <Picker view={item} />
      <OneDiff key={item} view={item} />
    </>
  );
}

function OneDiff({ view }: { view: string }): ReactNode {
  const { team, log } = useTeam();
  const client = useClient();
  const which = queryOf(view);
  const merges = mergesIn(log, view);
  const revision = view === '' ? team.head : merges.map(({ id, status }) => `${id} ${status}`).join();
  const query = useCall('getTeamDiff', { team: team.name, query: which }, { revision });

  const approval = approvalIn(log, view);
  const followUp = useFollowUp({ team, log });
  const to = useSendBack(approval) ?? followUp;
  const drafts = useCommentDrafts(team.id);
  const commentsOn = useLineComments(drafts, view);
  // Comments on a change that waits go back with it, and with nothing else.
  const comments = drafts.all.filter((draft) => (approval ? draft.view === view : !approvalIn(log, draft.view)));
  const range = query.value && `${shortCommit(query.value.base)}..${shortCommit(query.value.head)}`;
  const title = which.merge ? `Changes in merge ${which.merge}` : which.task && `What task ${which.task} landed`;
  return (
    <>
      {approval && <ApprovalCard key={approval.id} approval={approval} />}
      <Panel title={title || 'Changes on the branch'} aside={<code className="muted">{range}</code>}>
        {view !== '' &&
          merges.map((merge) => (
            <div key={merge.id} className="row wraps">
              <Status of={merge} />
              <Link className="grow" to={teamPath(team.name, 'merges', merge.id)}>
                {merge.subject}
              </Link>
              {merge.taskId && <TaskLink id={merge.taskId} />} <MemberLink name={merge.agent} />
            </div>
          ))}
        {log.tasks.get(view)?.reverted && <p className="notice attention">This task has been reverted since.</p>}
        <Loaded query={query} what="the diff">
          {(diff) =>
            diff.files.length === 0 ? (
              <Empty title={merges.length === 0 ? 'Nothing has landed yet' : 'No file differs'}>
                An agent's page has the changes that it is still making.
              </Empty>
            ) : (
              <Changes
                diff={diff}
                read={(part, signal) =>
                  client.call('getTeamDiff', { team: team.name, query: { ...which, ...part }, signal })
                }
                warnings={warningsIn(log, view)}
                commentsOn={to.isPossible ? (file) => commentsOn(diff, file) : undefined}
              />
            )
          }
        </Loaded>
      </Panel>
      {to.isPossible && (
        <SendComments
          comments={comments}
          drafts={drafts}
          to={to}
          label={approval ? 'Send back with comments' : 'Send as a follow-up'}
        />
      )}
    </>
  );
}

/** For a change that waits for a person, comments are the reason why it goes back. */
function useSendBack(approval: LandingApproval | undefined): FollowUp | undefined {
  const { team } = useTeam();
  const isPossible = useMayAnswer('landing');
  return (
    approval && {
      isPossible,
      hint: `The change goes back to ${approval.agent}.`,
      send: ({ call }, feedback, onSent) =>
        call('answerApproval', { team: team.name, approval: approval.id, body: { approve: false, feedback } }, onSent),
    }
  );
}

function Picker({ view }: { view: string }): ReactNode {
  const { team, log } = useTeam();
  const groups = listViews(log);
  const isListed = view === '' || groups.some(({ views }) => views.some(([listed]) => listed === view));
  const { task, merge } = queryOf(view);
  const canComment = useFollowUp({ team, log }).isPossible;
  return (
    <div className="actions diff-picker">
      <select
        aria-label="Which changes"
        value={view}
        onChange={({ target }) => navigate(teamPath(team.name, 'diff', target.value))}
      >
        <option value="">The whole branch</option>
        {!isListed && <option value={view}>{merge ? `Merge ${merge}` : `#${task}`}</option>}
        {groups.map(({ title, views }) => (
          <optgroup key={title} label={title}>
            {views.map(([value, label]) => (
              <option key={value} value={value}>
                {clip(label, 100)}
              </option>
            ))}
          </optgroup>
        ))}
      </select>
      {canComment && <small>Press a line's number to comment on it.</small>}
    </div>
  );
}
