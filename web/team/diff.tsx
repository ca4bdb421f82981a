import type { ReactNode } from 'react';
import { useCall } from '../data/query.ts';
import { shortCommit } from '../format.ts';
import { Changes } from '../ui/changes.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { useTeam } from './scope.tsx';

export function DiffView(): ReactNode {
  const { name, base, head } = useTeam().team;
  const query = useCall('getTeamDiff', { team: name }, { revision: head });
  return (
    <Panel
      title="Changes on the branch"
      aside={<code className="muted">{`${shortCommit(base)}..${shortCommit(head)}`}</code>}
    >
      <Loaded query={query} what="the diff">
        {(diff) =>
          diff.files.length === 0 ? (
            <Empty title="Nothing has landed yet">An agent's page has the changes that it is still making.</Empty>
          ) : (
            <Changes diff={diff} />
          )
        }
      </Loaded>
    </Panel>
  );
}
