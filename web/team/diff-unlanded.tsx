import type { ReactNode } from 'react';
import { useCall } from '../data/query.ts';
import { useClient } from '../data/session.ts';
import type { Member } from '../data/team-log.ts';
import { Changes } from '../ui/changes-files.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { useTeam } from './scope.tsx';

export function UnlandedChanges({ member }: { member: Member }): ReactNode {
  const client = useClient();
  const whose = { team: useTeam().team.name, agent: member.name };
  const query = useCall('getAgentDiff', whose, { revision: member.lastSeq });
  return (
    <Loaded query={query} what="the changes">
      {(diff) =>
        diff.files.length === 0 ? (
          <Empty title="There are none" />
        ) : (
          <Changes
            diff={diff}
            read={(part, signal) => client.call('getAgentDiff', { ...whose, query: part, signal })}
          />
        )
      }
    </Loaded>
  );
}
