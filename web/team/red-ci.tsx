import type { ReactNode } from 'react';
import { listSome } from '../../schema/basics/text.ts';
import { useTeam } from './scope.tsx';

/** Muster's own checks may pass while the forge's fail. A team that is still at work may yet mend that. */
export function RedCi(): ReactNode {
  const { status, pullRequest, redChecks } = useTeam().team;
  if (!pullRequest || redChecks.length === 0) return null;
  return (
    <p className={`notice ${status === 'running' ? 'held' : 'attention'}`}>
      CI fails on{' '}
      <a href={pullRequest.url} target="_blank" rel="noreferrer">
        pull request #{pullRequest.number}
      </a>
      : {listSome(redChecks, 5)}
    </p>
  );
}
