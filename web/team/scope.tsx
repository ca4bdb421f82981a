import { createContext, type ReactNode, use } from 'react';
import type { Run, Team } from '../../client/index.ts';
import type { TeamLog } from '../data/team-log.ts';
import { Link, teamPath } from '../router.tsx';
import { LongName } from '../ui/long-name.tsx';

export interface TeamScope {
  team: Team;
  log: TeamLog;
  runs: Run[];
}

/** Its value is new at each draw, which is what tells its readers that the log has changed. */
export const TeamContext = createContext<TeamScope | null>(null);

export function useTeam(): TeamScope {
  const scope = use(TeamContext);
  if (!scope) throw new Error("This belongs on a team's page.");
  return scope;
}

/** Mail also comes from senders that are no members. */
export function MemberLink({ name }: { name: string }): ReactNode {
  const { team, log } = useTeam();
  if (!log.members.has(name)) return <span className="member">{name}</span>;
  return (
    <Link className="member" to={teamPath(team.name, 'agents', name)}>
      <LongName name={name} />
    </Link>
  );
}

export function TaskLink({ id }: { id: string }): ReactNode {
  return <Link to={teamPath(useTeam().team.name, 'tasks', id)}>#{id}</Link>;
}
