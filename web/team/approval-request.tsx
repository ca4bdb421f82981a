import type { ReactNode } from 'react';
import type { Approval } from '../../client/index.ts';
import { listSome } from '../../schema/basics/text.ts';
import { describeFlags } from '../../schema/teams/flag-text.ts';
import { useCall } from '../data/query.ts';
import { Link, teamPath } from '../router.tsx';
import { Changes } from '../ui/changes.tsx';
import { Disclosure } from '../ui/disclosure.tsx';
import { Text } from '../ui/limits.tsx';
import { Facts } from '../ui/panel.tsx';
import { Loaded } from '../ui/states.tsx';
import { CallInput } from '../ui/tool-call.tsx';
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
      <p className="muted">
        It asks because {request.reason}.
        {request.rules.length > 0 && (
          <>
            {' '}
            “Always allow” adds <code>{request.rules.join(', ')}</code> to the team's rules.
          </>
        )}
      </p>
    </>
  );
}

function LandingRequest({ approval }: { approval: Landing }): ReactNode {
  const { team, log } = useTeam();
  const { mergeId, subject, paths, flags, review } = approval.request;
  const taskId = log.merges.get(mergeId)?.taskId;
  return (
    <>
      <Facts
        of={{
          Change: <Link to={teamPath(team.name, 'merges', mergeId)}>{subject}</Link>,
          Task: taskId && <TaskLink id={taskId} />,
          'Protected paths': paths.length > 0 && <code>{listSome(paths, 50)}</code>,
          Flagged: describeFlags(flags).join('; '),
          Review: review && <ReviewText review={review} />,
        }}
      />
      {approval.status === 'pending' && (
        <Disclosure className="landing-diff" summary="Show the diff">
          <LandingDiff approval={approval} />
        </Disclosure>
      )}
    </>
  );
}

/** While a change waits, it is what its author has not landed. */
function LandingDiff({ approval: { id, agent } }: { approval: Landing }): ReactNode {
  const query = useCall('getAgentDiff', { team: useTeam().team.name, agent }, { revision: id });
  return (
    <Loaded query={query} what="the diff">
      {(diff) => <Changes diff={diff} />}
    </Loaded>
  );
}
