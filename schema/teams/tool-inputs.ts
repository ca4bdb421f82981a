// The fields of the team tools. Muster's own agents and those that come through /mcp use the same ones.
import { z } from 'zod';
import { Count, Line, Name, PermissionMode, RequiredLine, RequiredText, Text } from '../basics/fields.ts';
import { jsonIn } from '../basics/repair-input.ts';
import { SendableType } from './message.ts';
import { CreateTask, TaskId, UpdateTask } from './task.ts';

export const AgentInput = z.strictObject({
  description: Line,
  prompt: RequiredText,
  subagent_type: RequiredLine.optional(),
  name: Name.optional(),
  run_in_background: z.boolean().optional(),
  model: RequiredLine.optional(),
  mode: PermissionMode.optional(),
  max_turns: Count.optional(),
  resume: Name.optional(),
  // Both hold of every agent: it joins its parent's team, and has a worktree.
  team_name: Name.optional(),
  isolation: z.literal('worktree').optional(),
});

const Protocol = {
  type: SendableType.optional(),
  request_id: RequiredLine.optional(),
  approve: z.boolean().optional(),
};
const StructuredMail = z.strictObject({
  ...Protocol,
  requestId: RequiredLine.optional(),
  reason: Text.optional(),
  feedback: Text.optional(),
  content: Text.optional(),
});

/** JSON in a message is only text, unless it is nothing but a request or an answer of the protocol. */
function structureOf(message: string | undefined): z.infer<typeof StructuredMail> {
  const { data } = StructuredMail.safeParse(message?.startsWith('{') && jsonIn(message));
  return data?.type && /_(request|response)$/.test(data.type) ? data : { reason: message };
}

const MailFields = z.strictObject({
  to: RequiredLine.optional(),
  message: Text.optional(),
  summary: Line.optional(),
  ...Protocol,
});

/** Models have learnt two generations of these fields, and mix them. Both become the one set that is listed. */
export const SendMessageInput = MailFields.extend({
  message: z.union([Text, StructuredMail]).optional(),
  recipient: RequiredLine.optional(),
  content: Text.optional(),
  requestId: RequiredLine.optional(),
})
  .transform(({ message, recipient, content, requestId, ...fields }): z.input<typeof MailFields> => {
    const inner = typeof message === 'object' ? message : structureOf(message);
    return {
      to: fields.to ?? recipient,
      message: inner.reason || inner.feedback || inner.content || content,
      summary: fields.summary,
      type: inner.type ?? fields.type,
      request_id: inner.request_id ?? inner.requestId ?? fields.request_id ?? requestId,
      approve: inner.approve ?? fields.approve,
    };
  })
  .pipe(MailFields);

const Ids = z.array(TaskId).optional();
/** Models often send a structured result as the value itself. */
const Result = z.preprocess((result) => (typeof result === 'string' ? result : JSON.stringify(result)), Text);

export const TaskCreateInput = CreateTask.extend({ blockedBy: Ids });

export const TaskGetInput = z.strictObject({ taskId: TaskId });

export const TaskUpdateInput = z.strictObject({
  taskId: TaskId,
  ...UpdateTask.omit({ version: true, agentType: true, note: true }).shape,
  result: Result.optional(),
  addBlockedBy: Ids,
  removeBlockedBy: Ids,
  addBlocks: Ids,
});

export const OUTPUT_TIMEOUT_MS = 30_000;

export const TaskOutputInput = z.strictObject({
  task_id: RequiredLine,
  block: z.boolean().optional(),
  timeout: z.int().min(0).max(600_000).optional(),
});

export const TaskStopInput = z.strictObject({ task_id: RequiredLine.optional(), shell_id: RequiredLine.optional() });
