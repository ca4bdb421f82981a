import type { ReactNode } from 'react';
import type { Approval } from '../../client/index.ts';
import { listSome } from '../../schema/basics/text.ts';
import { describeFlags } from '../../schema/teams/flag-text.ts';
import { Link, teamPath } from '../router.tsx';
import { Text } from '../ui/limits.tsx';
import { Facts } from '../ui/panel.tsx';
import { CallInput } from '../ui/tool-call.tsx';
import { viewOfMerge } from './diff-views.ts';
import { ReviewText } from './review.tsx';
import { TaskLink, useTeam } from './scope.tsx';

type Landing = Extract<Approval, { kind: 'landing' }>;

/** What an approval asks for. */
export function ApprovalRequest({ approval }: { approval: Approval }): ReactNode {
  const { kind, request } = approval;
  if (kind === 'landing') return <LandingRequest approval={approval} />;
  if (kind === 'plan') return <Text text={request.plan} chars={20_000} />;
  if (kind === 'question') return <Text text={request.questions.map(({ question }) => question).join('\n')} />;
  return (
    <>
      <CallInput name={request.tool} input={request.input} />
      <p className="muted">It asks because {request.reason}.</p>
    </>
  );
}

function LandingRequest({ approval }: { approval: Landing }): ReactNode {
  const { team, log } = useTeam();
  const { mergeId, subject, paths, flags, review } = approval.request;
  const taskId = log.merges.get(mergeId)?.taskId;
  const diffPath = teamPath(team.name, 'diff', viewOfMerge(mergeId));
  const facts = {
    Change: (
      <>
        {subject}{' '}
        {location.pathname !== diffPath && (
          <>
            · <Link to={diffPath}>Read the diff</Link>
          </>
        )}
      </>
    ),
    Task: taskId && <TaskLink id={taskId} />,
    'Protected paths': paths.length > 0 && <code>{listSome(paths, 50)}</code>,
    Flagged: describeFlags(flags).join('; '),
    Review: review && <ReviewText review={review} />,
  };
  return <Facts of={facts} />;
}
