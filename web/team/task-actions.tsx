import { createContext, type ReactNode, use, useId, useState } from 'react';
import type { Task } from '../../client/index.ts';
import { isObstacle, type TaskAct } from '../data/task-acts.ts';
import { Link, teamPath } from '../router.tsx';
import { useSome } from '../ui/limits.tsx';
import { Dot } from '../ui/status.tsx';
import { useTeam } from './scope.tsx';
import { ACTS, TaskDialog } from './task-dialogs.tsx';
import { useActs } from './task-rights.ts';

interface Choice {
  act: TaskAct;
  task: Task;
}

const ChooseContext = createContext<((choice: Choice) => void) | null>(null);

/** Holds the dialog of the buttons inside it, so that what is typed outlasts a card's move to another column. */
export function TaskDialogs({ children }: { children: ReactNode }): ReactNode {
  const [choice, setChoice] = useState<Choice>();
  return (
    <ChooseContext value={setChoice}>
      {children}
      {choice && <TaskDialog {...choice} onClose={() => setChoice(undefined)} />}
    </ChooseContext>
  );
}

function ActButtons({ task, acts }: { task: Task; acts: TaskAct[] }): ReactNode {
  const choose = use(ChooseContext);
  if (!choose) throw new Error('This belongs inside TaskDialogs.');
  return acts.map((act) => (
    <button
      key={act}
      type="button"
      className={ACTS[act].isDangerous ? 'small danger' : 'small'}
      onClick={({ currentTarget }) => {
        currentTarget.closest<HTMLElement>('[popover]')?.hidePopover();
        choose({ act, task });
      }}
    >
      {ACTS[act].label}
    </button>
  ));
}

export function TaskButtons({ task, without = [] }: { task: Task; without?: TaskAct[] }): ReactNode {
  const acts = useActs()(task).filter((act) => !without.includes(act));
  return (
    acts.length > 0 && (
      <div className="actions task-buttons">
        <ActButtons task={task} acts={acts} />
      </div>
    )
  );
}

/** The same buttons, folded away. */
export function TaskMenu({ task }: { task: Task }): ReactNode {
  const id = useId();
  const acts = useActs()(task);
  return (
    acts.length > 0 && (
      <>
        <button type="button" className="small plain" popoverTarget={id} aria-label={`Actions for #${task.id}`}>
          ⋯
        </button>
        <div id={id} popover="auto" className="task-menu">
          <ActButtons task={task} acts={acts} />
        </div>
      </>
    )
  );
}

/** For beside a stalled team's reason: the tasks that hold it up, each with what can be done about it. */
export function TaskRemedies(): ReactNode {
  const { team, log } = useTeam();
  const actsOn = useActs();
  const stuck = team.status === 'stalled' ? [...log.tasks.values()].filter((task) => isObstacle(task, log)) : [];
  const [shown, more] = useSome(
    stuck.filter((task) => actsOn(task).length > 0),
    3,
  );
  return (
    <TaskDialogs>
      {shown.length > 0 && (
        <section className="panel task-remedies" aria-label="Tasks that hold the team up">
          {shown.map((task) => (
            <div key={task.id} className="row">
              <Dot of={task} />
              <Link to={teamPath(team.name, 'tasks', task.id)} className="grow">
                #{task.id} {task.subject}
              </Link>
              <TaskButtons task={task} without={['edit', 'revert']} />
            </div>
          ))}
          {more}
        </section>
      )}
    </TaskDialogs>
  );
}
