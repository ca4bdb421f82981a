import { PageQuery, pageOf, WaitQuery } from '../../basics/fields.ts';
import { ClaimTask, CreateTask, Task, UpdateTask } from '../../teams/task.ts';
import { type Route, TEAM } from './route.ts';

export const TASK_ROUTES = {
  createTask: {
    method: 'POST',
    path: `${TEAM}/tasks`,
    access: 'member',
    summary: 'Add a task',
    body: CreateTask,
    response: Task,
    created: true,
  },
  listTasks: {
    method: 'GET',
    path: `${TEAM}/tasks`,
    access: 'member',
    summary: 'List tasks that are not deleted',
    query: PageQuery,
    response: pageOf(Task),
  },
  claimTask: {
    method: 'POST',
    path: `${TEAM}/tasks/claim`,
    access: 'member',
    summary: 'Claim a ready task',
    body: ClaimTask,
    response: Task.nullable(),
  },
  getTask: {
    method: 'GET',
    path: `${TEAM}/tasks/{id}`,
    access: 'member',
    summary: 'Get a task, or wait until it is closed',
    query: WaitQuery,
    response: Task,
  },
  updateTask: {
    method: 'PATCH',
    path: `${TEAM}/tasks/{id}`,
    access: 'member',
    summary: 'Change a task',
    body: UpdateTask,
    response: Task,
  },
} as const satisfies Record<string, Route>;
