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
    subject: RequiredLine,
    description: Text.optional(),
    activeForm: Line.optional(),
    blockedBy: TaskIds.optional(),
    owner: Name.optional(),
    agentType: RequiredLine.optional(),
    outputSchema: OutputSchema.optional(),
    metadata: JsonObject.optional(),
  })
  .meta({ id: 'CreateTask' });
export type CreateTask = z.infer<typeof CreateTask>;

export const UpdateTask = z
  .strictObject({
    subject: RequiredLine,
    description: Text,
    activeForm: Line,
    status: TaskStatus,
    owner: Name.nullable(),
    agentType: RequiredLine.nullable().describe(
      'Gives the task to a new agent of this type, in place of its owner. A task in progress starts again.',
    ),
    note: RequiredText.describe('Advice for whoever works on it, such as at a retry. It is added to the description.'),
    result: Text,
    metadata: JsonObject,
    addBlockedBy: TaskIds,
    removeBlockedBy: TaskIds,
    version: z.int(),
  })
  .partial()
  .meta({ id: 'UpdateTask' });
export type UpdateTask = z.infer<typeof UpdateTask>;

export const ClaimTask = z.strictObject({ owner: Name, taskId: TaskId.optional() });
export type ClaimTask = z.infer<typeof ClaimTask>;

export const Task = namedObject('Task', {
  id: TaskId,
  subject: z.string(),
  description: z.string(),
  activeForm: z.string().nullable(),
  status: TaskStatus,
  owner: Name.nullable(),
  agentType: z.string().nullable(),
  blockedBy: z.array(TaskId),
  blocks: z.array(TaskId),
  ready: z.boolean().describe('Pending, with every blocker completed or deleted.'),
  reverted: z.boolean().describe('Whether all that it landed has been taken off the branch again.'),
  result: z.string().nullable(),
  structuredOutput: z.unknown(),
  metadata: z.record(z.string(), z.unknown()),
  version: z.int(),
  createdAt: Time,
  updatedAt: Time,
});
export type Task = z.infer<typeof Task>;
