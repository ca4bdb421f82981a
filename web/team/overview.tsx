import type { ReactNode } from 'react';
import { USER } from '../data/members.ts';
import { Link, teamPath } from '../router.tsx';
import { Text, useSome } from '../ui/limits.tsx';
import { Panel } from '../ui/panel.tsx';
import { Activity } from './activity.tsx';
import { AgentTree } from './agent-tree.tsx';
import { ApprovalCard } from './approvals.tsx';
import { Schedules } from './schedules.tsx';
import { useTeam } from './scope.tsx';
import { TaskList } from './tasks.tsx';
import { Timeline } from './timeline.tsx';

export function Overview(): ReactNode {
  const { team, log } = useTeam();
  const forPerson = log.pendingApprovals.filter(({ reviewer }) => reviewer === USER || team.reason === 'approval');
  const [asks, moreAsks] = useSome(forPerson, 5);
  const [warnings, moreWarnings] = useSome(team.warnings, 3);
  const seeAll = (view: string, title: string): ReactNode => <Link to={teamPath(team.name, view)}>{title}</Link>;
  return (
    <>
      {asks.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} />
      ))}
      {moreAsks}
      {warnings.map(({ source, message }) => (
        <p key={source + message} className="notice attention">
          <code>{source}</code> {message}
        </p>
      ))}
      {moreWarnings}
      {team.status === 'completed' && team.result && (
        <Panel title="Result" aside={seeAll('report', 'Report')}>
          <div className="body">
            <Text text={team.result} chars={1_000} />
          </div>
        </Panel>
      )}
      <div className="columns">
        <div className="stack">
          <Panel title="Agents" aside={seeAll('agents', 'Transcripts')}>
            <AgentTree step={12} />
          </Panel>
          <Panel title="Timeline" aside={seeAll('timeline', 'Larger')}>
            <Timeline lanes={12} laneHeight={22} />
          </Panel>
        </div>
        <div className="stack">
          {log.tasks.size > 0 && (
            <Panel title="Tasks" aside={seeAll('tasks', 'Board')}>
              <TaskList />
            </Panel>
          )}
          <Schedules />
          <Panel title="Activity">
            <Activity />
          </Panel>
        </div>
      </div>
    </>
  );
}
