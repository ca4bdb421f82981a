import { z } from 'zod';
import { API } from '../../schema/api/routes/index.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import { PageQuery } from '../../schema/basics/fields.ts';
import type { TaskRow } from '../../schema/tables/index.ts';
import { CreateTask, UpdateTask } from '../../schema/teams/task.ts';
import { TaskCreateInput, TaskGetInput, TaskUpdateInput } from '../../schema/teams/tool-inputs.ts';
import { getTask } from '../../store/tasks/rows.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { taskView } from '../../store/views.ts';
import type { Principal } from '../access/principal.ts';
import { validate } from '../http/input.ts';
import { addTask, changeTask, taskHandlers } from '../routes/tasks.ts';
import { act, defineTeamTool } from './tool.ts';
import { briefTask } from './views.ts';

const PAGE_SIZE = 300;

const TaskCreate = defineTeamTool({
  name: 'TaskCreate',
  like: API.createTask,
  input: TaskCreateInput,
  annotations: { destructiveHint: false },
  run(input, call) {
    const body = validate(CreateTask, input);
    return act(call, (tx, { name }) => addTask(tx, { ...call.principal, member: name }, body), taskView);
  },
});

const TaskGet = defineTeamTool({
  name: 'TaskGet',
  like: API.getTask,
  input: TaskGetInput,
  run: ({ taskId: id }, call) =>
    taskHandlers.getTask({ ...call, params: { ...call.params, id }, query: { wait: 0 }, body: undefined }),
});

const TaskList = defineTeamTool({
  name: 'TaskList',
  like: API.listTasks,
  input: z.strictObject({ cursor: PageQuery.shape.cursor }),
  limits: { pageSize: PAGE_SIZE },
  async run({ cursor }, call) {
    const page = await taskHandlers.listTasks({ ...call, query: { cursor, limit: PAGE_SIZE } });
    return { tasks: page.data.map(briefTask), nextCursor: page.nextCursor };
  },
});

async function update(
  tx: TeamTx,
  principal: Principal,
  { taskId, addBlocks = [], ...fields }: z.infer<typeof TaskUpdateInput>,
): Promise<TaskRow> {
  for (const dependant of validate(UpdateTask.shape.addBlockedBy, addBlocks) ?? [])
    await changeTask(tx, principal, dependant, { addBlockedBy: [taskId] });
  // To the route, this would be the lead starting a task for its owner. To the tool it is always a claim.
  const { owner, status } = await getTask(tx, taskId);
  if (fields.status === 'in_progress' && !fields.owner && owner !== null && owner !== principal.member)
    throw new MusterError('task_taken', `Task ${taskId} is taken: it is ${status} and belongs to ${owner}.`);
  return changeTask(tx, principal, taskId, validate(UpdateTask, fields));
}

const TaskUpdate = defineTeamTool({
  name: 'TaskUpdate',
  like: API.updateTask,
  input: TaskUpdateInput,
  run: (input, call) => act(call, (tx, { name }) => update(tx, { ...call.principal, member: name }, input), taskView),
});

export const TASK_TOOLS = [TaskCreate, TaskGet, TaskList, TaskUpdate];
