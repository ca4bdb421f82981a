import { type ReactNode, useState } from 'react';
import type { Task, Team } from '../../client/index.ts';
import { counted, listSome } from '../../schema/basics/text.ts';
import type { TeamLog } from '../data/team-log.ts';
import { Link, teamPath } from '../router.tsx';
import { useSome } from '../ui/limits.tsx';
import { onDemand } from '../ui/on-demand.tsx';
import { Empty, EmptyPanel } from '../ui/states.tsx';
import { Dot } from '../ui/status.tsx';
import { useTeam } from './scope.tsx';
import { TaskDialogs, TaskMenu } from './task-actions.tsx';
import { TaskDetail } from './task-detail.tsx';
import { AddTask } from './task-dialogs.tsx';

const TaskGraph = onDemand(async () => (await import('./task-graph.tsx')).TaskGraph);

const COLUMNS = ['Blocked', 'Ready', 'In progress', 'Completed', 'Failed'] as const;
type Column = (typeof COLUMNS)[number];
const COLUMN_STEP = 8;

function columnOf(task: Task, log: TeamLog): Column {
  if (task.status === 'pending') return log.openBlockers(task).length > 0 ? 'Blocked' : 'Ready';
  return task.status === 'in_progress' ? 'In progress' : task.status === 'failed' ? 'Failed' : 'Completed';
}

const URGENCY: Column[] = ['Failed', 'In progress', 'Ready', 'Blocked', 'Completed'];

function mostUrgentFirst(log: TeamLog): Task[] {
  const tasks = [...log.tasks.values()];
  return URGENCY.flatMap((column) => tasks.filter((task) => columnOf(task, log) === column));
}

function noteOf(task: Task, log: TeamLog): string {
  const blockers = task.status === 'pending' ? log.openBlockers(task).map((id) => `#${id}`) : [];
  return [task.owner, task.reverted && 'reverted', blockers.length > 0 && `after ${listSome(blockers, 3)}`]
    .filter(Boolean)
    .join(' · ');
}

export function TaskList(): ReactNode {
  const { team, log } = useTeam();
  const [shown, more] = useSome(mostUrgentFirst(log), 6);
  return (
    <>
      {shown.map((task) => (
        <Link key={task.id} to={teamPath(team.name, 'tasks', task.id)} className="row">
          <Dot of={task} />
          <span className="muted">#{task.id}</span>
          <span className="grow">{task.subject}</span>
          <small>{noteOf(task, log)}</small>
        </Link>
      ))}
      {more}
    </>
  );
}

const FROZEN: Partial<Record<Team['status'], string>> = {
  failed: 'Resume the team to change its tasks.',
  stopped: 'The team was stopped, so its tasks stay as they are.',
};

export function TasksView({ item }: { item?: string }): ReactNode {
  const { team, log } = useTeam();
  const [search, setSearch] = useState('');
  const tasks = mostUrgentFirst(log);
  const found = tasks.filter(({ id, subject, owner }) =>
    `#${id} ${subject} ${owner ?? ''}`.toLowerCase().includes(search.trim().toLowerCase()),
  );
  const selected = log.tasks.get(item ?? '');
  return (
    <TaskDialogs>
      {selected ? (
        <TaskDetail key={selected.id} task={selected} />
      ) : (
        item && <Empty title={log.tries.knows(item) ? `Task ${item} was deleted` : `There is no task ${item}`} />
      )}
      <div className="actions">
        {(tasks.length > COLUMN_STEP || search) && (
          <input
            type="search"
            aria-label="Search the board"
            placeholder={`Search ${counted(tasks.length, 'task')}`}
            onChange={({ target }) => setSearch(target.value)}
          />
        )}
        <small className="grow">{FROZEN[team.status]}</small>
        <AddTask />
      </div>
      {tasks.length === 0 ? (
        <EmptyPanel title="No tasks">The board fills as you, the lead or a program add them.</EmptyPanel>
      ) : (
        <>
          {found.length === 0 && (
            <Empty title="No task matches">The search looks at numbers, subjects and owners.</Empty>
          )}
          <div className="board">
            {COLUMNS.map((column) => {
              const inColumn = found.filter((task) => columnOf(task, log) === column);
              if (column === 'Failed' && inColumn.length === 0) return null;
              return <BoardColumn key={column} title={column} tasks={inColumn} selected={item} />;
            })}
          </div>
          <TaskGraph tasks={tasks} selected={item} />
        </>
      )}
    </TaskDialogs>
  );
}

function BoardColumn({ title, tasks, selected }: { title: Column; tasks: Task[]; selected?: string }): ReactNode {
  const { team, log } = useTeam();
  const [shown, more] = useSome(tasks, COLUMN_STEP);
  return (
    <section aria-label={title}>
      <h2>
        {title} <span className="count">{tasks.length}</span>
      </h2>
      {shown.map((task) => (
        <div key={task.id} className="task-card">
          <Link to={teamPath(team.name, 'tasks', task.id)} className="card" isCurrent={task.id === selected}>
            <span>{task.subject}</span>
            <small>
              <Dot of={task} /> {[`#${task.id}`, noteOf(task, log)].filter(Boolean).join(' · ')}
            </small>
          </Link>
          <TaskMenu task={task} />
        </div>
      ))}
      {more}
    </section>
  );
}
