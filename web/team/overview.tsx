import type { ReactNode } from 'react';
import { USER } from '../data/members.ts';
import { Link, teamPath } from '../router.tsx';
import { useSome } from '../ui/limits.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { onDemand } from '../ui/on-demand.tsx';
import { Panel } from '../ui/panel.tsx';
import { EmptyPanel } from '../ui/states.tsx';
import { Activity } from './activity.tsx';
import { AgentTree } from './agent-tree.tsx';
import { ApprovalCard } from './approval-card.tsx';
import { Runs } from './runs.tsx';
import { useTeam } from './scope.tsx';
import { TaskList } from './tasks.tsx';
import { Timeline } from './timeline.tsx';

const MailSchedules = onDemand(async () => (await import('./schedules.tsx')).MailSchedules);

export function Overview(): ReactNode {
  const { team, log } = useTeam();
  const forPerson = log.pendingApprovals.filter(({ reviewer }) => reviewer === USER || team.reason === 'approval');
  const [asks, moreAsks] = useSome(forPerson, 5);
  return (
    <>
      {asks.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} />
      ))}
      {moreAsks}
      <Runs />
      {team.status === 'completed' && team.result && (
        <Panel title="Result" aside={<ViewLink view="report" title="Report" />}>
          <div className="body">
            <Markdown text={team.result} chars={1_000} />
          </div>
        </Panel>
      )}
      {log.members.size === 1 && log.tasks.size === 0 ? (
        <EmptyPanel title="This team has no work yet">
          An agent with a prompt, or a task with an agent type, sets it going.
        </EmptyPanel>
      ) : (
        <Work />
      )}
    </>
  );
}

function Work(): ReactNode {
  const { log } = useTeam();
  return (
    <div className="columns">
      <div className="stack">
        <Panel title="Agents" aside={<ViewLink view="agents" title="Transcripts" />}>
          <AgentTree step={12} />
        </Panel>
        <Panel title="Timeline" aside={<ViewLink view="timeline" title="Larger" />}>
          <Timeline lanes={12} laneHeight={22} />
        </Panel>
        <MailSchedules />
      </div>
      <div className="stack">
        {log.tasks.size > 0 && (
          <Panel title="Tasks" aside={<ViewLink view="tasks" title="Board" />}>
            <TaskList />
          </Panel>
        )}
        <Panel title="Activity">
          <Activity />
        </Panel>
      </div>
    </div>
  );
}

function ViewLink({ view, title }: { view: string; title: string }): ReactNode {
  return <Link to={teamPath(useTeam().team.name, view)}>{title}</Link>;
}
