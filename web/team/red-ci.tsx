import type { ReactNode } from 'react';
import { useSummaries } from '../pages/teams/summaries.ts';
import { Failure } from '../ui/states.tsx';
import { useTeam } from './scope.tsx';

/** Muster's own checks may pass while the forge's fail. */
export function RedCi(): ReactNode {
  const { name, status, head, pullRequest } = useTeam().team;
  const isOpen = pullRequest?.state === 'open';
  const { value: teams, error } = useSummaries(isOpen, `${status} ${head}`);
  if (!isOpen) return null;
  const need = teams?.find((team) => team.name === name)?.needs.find(({ kind }) => kind === 'red_ci');
  if (!need) return !teams && <Failure error={error && `Could not find out whether CI passes. ${error.message}`} />;
  return (
    <p className={`notice ${need.needsPerson ? 'attention' : 'held'}`}>
      CI fails on{' '}
      <a href={pullRequest.url} target="_blank" rel="noreferrer">
        pull request #{pullRequest.number}
      </a>
      : {need.detail}
    </p>
  );
}
