// What came of a sync or of publishing, which go on after their request has been answered.
import type { ReactNode } from 'react';
import type { Merge, Team } from '../../../client/index.ts';
import { USER } from '../../data/members.ts';
import { inPageWords } from '../../data/words.ts';
import { inWords } from '../../format.ts';
import { Link, teamPath } from '../../router.tsx';
import { toneOf } from '../../ui/status.tsx';
import { useTeam } from '../scope.tsx';

/** `seq` is the team's last event when the request was answered. */
export type Asked = { kind: 'sync'; seq: number; lastMerge: number } | { kind: 'publish'; seq: number };

export function Outcome({ asked }: { asked: Asked }): ReactNode {
  const { team, log } = useTeam();
  if (Math.min(log.seq, team.lastSeq) < asked.seq) return 'Asked…';
  return asked.kind === 'sync' ? <Synced lastMerge={asked.lastMerge} /> : <Published seq={asked.seq} />;
}

function Synced({ lastMerge }: { lastMerge: number }): ReactNode {
  const { team, log } = useTeam();
  // An earlier sync's merge that is still on its way is not queued again.
  const isOfSync = ({ id, agent, subject, finishedAt }: Merge): boolean =>
    agent === USER && /^(Merge|Build on) /.test(subject) && (Number(id) > lastMerge || finishedAt === null);
  const merges = [...log.merges.values()].filter(isOfSync);
  const trouble = team.warnings.filter(({ source }) => source === 'sync').map(({ message }) => message);
  return (
    <>
      {merges.length === 0 && <p>{trouble.length > 0 ? 'Nothing new was found.' : 'Synced: there was nothing new.'}</p>}
      {merges.map((merge) => (
        <p key={merge.id}>
          <Link to={teamPath(team.name, 'merges', merge.id)}>{merge.subject}</Link>:{' '}
          <span className={`ink ${toneOf(merge)}`}>{inWords(merge.status)}</span>
          {merge.reason && `, ${inPageWords(merge.reason)}`}
          {(merge.status === 'conflict' || merge.status === 'failed') && (
            <>
              {' '}
              <Link to={teamPath(team.name, 'tasks')}>See who mends it</Link>
            </>
          )}
        </p>
      ))}
      {trouble.map((message) => (
        <p key={message}>{message}</p>
      ))}
    </>
  );
}

function Published({ seq }: { seq: number }): ReactNode {
  const { team, log } = useTeam();
  const event = log.recent.findLast((one) => one.type === 'team.published');
  // The oldest events are let go, by when the team itself tells the outcome.
  const isTold = (event?.seq ?? 0) > seq || (log.recent[0]?.seq ?? 0) > seq;
  if (!isTold) return 'Publishing…';
  const error = event?.type === 'team.published' && event.data.error;
  if (!error) return whereItIs(team);
  // A team at rest has it in its reason, with the ways on.
  return <span className="ink bad">{team.reason?.includes(error) ? 'Publishing failed.' : error}</span>;
}

function whereItIs({ branch, published, pushed, pullRequest, forgeError }: Team): string {
  if (!published && !pushed) return `${branch} has not been pushed.`;
  const ending = pullRequest?.state === 'open' ? '' : `, which is ${pullRequest?.state}`;
  const request = pullRequest && !forgeError ? ` Its pull request is #${pullRequest.number}${ending}.` : '';
  return `${branch} is ${pushed ? 'pushed' : 'in the repository, and not pushed'}.${request}`;
}
