import { claimTask } from '../../store/tasks/claim.ts';
import { createTask } from '../../store/tasks/create.ts';
import { listTasks, readTask } from '../../store/tasks/rows.ts';
import { updateTask } from '../../store/tasks/update.ts';
import type { TeamTx } from '../../store/team-tx.ts';
import { noteOutsideInput } from '../../store/teams/progress.ts';
import { taskView } from '../../store/views.ts';
import { changeTeam, type Handlers, teamOf, waitUntil } from '../handler.ts';

function fromOutside<T>(change: (tx: TeamTx) => Promise<T>): (tx: TeamTx) => Promise<T> {
  return (tx) => {
    noteOutsideInput(tx);
    return change(tx);
  };
}

export const taskHandlers = {
  createTask: (call) =>
    changeTeam(
      call,
      fromOutside((tx) => createTask(tx, call.body)),
      taskView,
    ),
  updateTask: (call) =>
    changeTeam(
      call,
      fromOutside((tx) => updateTask(tx, call.params.id, call.body)),
      taskView,
    ),
  claimTask: (call) =>
    changeTeam(
      call,
      (tx) => claimTask(tx, call.body),
      (task) => task && taskView(task),
    ),
  listTasks: async (call) => listTasks(call.store.db, (await teamOf(call)).id, call.query),

  getTask: (call) =>
    waitUntil(call, call.query.wait, async (team) => {
      const task = await readTask(call.store.db, team.id, call.params.id);
      const isOpen = task.status === 'pending' || task.status === 'in_progress';
      return { value: taskView(task), rests: !isOpen || (team.status !== 'running' && team.status !== 'waiting') };
    }),
} satisfies Partial<Handlers>;
