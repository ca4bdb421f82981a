import { z } from 'zod';
import { JsonObject, Line, Name, namedObject, RequiredLine, RequiredText, Text, Time } from '../basics/fields.ts';
import { LIMITS } from '../basics/limits.ts';
import { OutputSchema } from '../basics/output-schema.ts';

export const TaskStatus = z.enum(['pending', 'in_progress', 'completed', 'failed', 'deleted']);
export type TaskStatus = z.infer<typeof TaskStatus>;

export const TaskId = z.string().regex(/^\d{1,9}$/, 'must be a task id such as "1"');
const TaskIds = z.array(TaskId).max(LIMITS.blockersPerTask);

export const CreateTask = z
  .strictObject({
    subject: RequiredLine.describe('What is to be done, in one line.'),
    description: Text.optional().describe('The whole instructions.'),
    activeForm: Line.optional().describe('The subject as it reads while under way, such as "Running the tests".'),
    blockedBy: TaskIds.optional().describe('The tasks that must be completed or deleted before this one is ready.'),
    owner: Name.optional().describe('The member that is to do it.'),
    agentType: RequiredLine.optional().describe('Starts a new agent of this type for the task, once it is ready.'),
    outputSchema: OutputSchema.optional().describe(
      'A JSON Schema that its result must fit. The result then becomes `structuredOutput`.',
    ),
    metadata: JsonObject.optional().describe('Any JSON of your own.'),
  })
  .meta({ id: 'CreateTask' });
export type CreateTask = z.infer<typeof CreateTask>;

export const UpdateTask = z
  .strictObject({
    subject: RequiredLine.describe('What is to be done, in one line.'),
    description: Text.describe('The whole instructions.'),
    activeForm: Line.describe('The subject as it reads while under way.'),
    status: TaskStatus.describe(
      '`pending` puts it back on the board, which retries a failed task. `deleted` is final.',
    ),
    owner: Name.nullable().describe('The member that is to do it. Null leaves it to anyone.'),
    agentType: RequiredLine.nullable().describe(
      'Gives the task to a new agent of this type, in place of its owner. A task in progress starts again.',
    ),
    note: RequiredText.describe('Advice for whoever works on it, such as at a retry. It is added to the description.'),
    result: Text.describe('What came of it, or why it failed.'),
    metadata: JsonObject.describe('Merged into what the task has. Null takes a key out.'),
    addBlockedBy: TaskIds.describe('Tasks that it is to wait for.'),
    removeBlockedBy: TaskIds.describe('Tasks that it no longer waits for.'),
    version: z.int().describe("The change is refused unless this is still the task's `version`."),
  })
  .partial()
  .meta({ id: 'UpdateTask' });
export type UpdateTask = z.infer<typeof UpdateTask>;

export const ClaimTask = z.strictObject({
  owner: Name.describe('The member that takes the task.'),
  taskId: TaskId.optional().describe('Without it, the ready task with the lowest id.'),
});
export type ClaimTask = z.infer<typeof ClaimTask>;

export const Task = namedObject(
  { id: 'Task', description: "A piece of work on the team's board." },
  {
    id: TaskId.describe('Its number in the team, from 1.'),
    subject: z.string().describe('What is to be done, in one line.'),
    description: z.string().describe('The whole instructions.'),
    activeForm: z.string().nullable().describe('The subject as it reads while under way.'),
    status: TaskStatus.describe(
      'It is `completed` only once its changes have landed. A `failed` task keeps blocking the tasks that wait for it.',
    ),
    owner: Name.nullable().describe('The member that has it, or is to do it.'),
    agentType: z.string().nullable().describe('The type of the agent that is started for it.'),
    blockedBy: z.array(TaskId).describe('The tasks that it waits for, or has waited for.'),
    blocks: z.array(TaskId).describe('The tasks that have this one in `blockedBy`.'),
    ready: z.boolean().describe('Pending, with every blocker completed or deleted.'),
    reverted: z.boolean().describe('Whether all that it landed has been taken off the branch again.'),
    result: z.string().nullable().describe('What came of it, or why it failed.'),
    structuredOutput: z.unknown().describe('The result as JSON, if it has an `outputSchema`. Otherwise null.'),
    metadata: z.record(z.string(), z.unknown()).describe('Any JSON that clients and agents have put there.'),
    version: z
      .int()
      .describe("It goes up with each change. Send it with an update, and no one else's change is overwritten."),
    createdAt: Time.describe('When it was added.'),
    updatedAt: Time.describe('When it last changed.'),
  },
);
export type Task = z.infer<typeof Task>;
