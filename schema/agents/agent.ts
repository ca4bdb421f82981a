import { z } from 'zod';
import { Count, Line, Name, namedObject, PermissionMode, RequiredLine, RequiredText, Time } from '../basics/fields.ts';
import { OutputSchema } from '../basics/output-schema.ts';
import { Usage } from '../basics/usage.ts';

export const LEAD = 'team-lead';
export const USER = 'user';

export const AgentStatus = z.enum(['queued', 'running', 'waiting', 'idle', 'completed', 'failed', 'stopped']);
export type AgentStatus = z.infer<typeof AgentStatus>;

export const ACTIVE_STATUSES = ['queued', 'running', 'waiting'] as const satisfies AgentStatus[];

export const isActive = ({ status }: { status: AgentStatus }): boolean =>
  ACTIVE_STATUSES.some((active) => active === status);

export const hasEnded = ({ status }: { status: AgentStatus }): boolean => status === 'failed' || status === 'stopped';

/** `roles.ts` says what each does. */
export const AgentRole = z.enum(['lead', 'teammate', 'subagent', 'worker', 'reviewer', 'external']);
export type AgentRole = z.infer<typeof AgentRole>;

export const WaitingOn = z.enum(['subagents', 'background', 'output', 'merge', 'retry', 'approval', 'budget', 'model']);
export type WaitingOn = z.infer<typeof WaitingOn>;

export const Outage = namedObject(
  { id: 'Outage', description: 'The model has refused or ignored the agent for a while. The agent goes on trying.' },
  {
    since: Time.describe('When it began.'),
    message: z.string().describe("The error that the model's endpoint gave."),
    needsPerson: z.boolean().describe('The account or the key is at fault, so waiting alone may not mend it.'),
  },
);
export type Outage = z.infer<typeof Outage>;

export const CreateAgent = z
  .strictObject({
    name: Name.optional().describe(
      'With a name it is a teammate, which stays for more work. `team-lead` makes the lead.',
    ),
    type: RequiredLine.optional().describe('Its agent type. The default is `general-purpose`.'),
    description: Line.optional().meta({ description: 'A label, and the subject of a commit that has no task.' }),
    prompt: RequiredText.optional().describe('Its first work. Without it, the member waits for mail or a task.'),
    outputSchema: OutputSchema.optional().describe(
      'A JSON Schema that its answer must fit. The answer then becomes `structuredOutput`.',
    ),
    model: RequiredLine.optional().describe("The id or alias of its model, in place of its type's or the team's."),
    permissionMode: PermissionMode.optional(),
    maxTurns: Count.optional().describe('The most replies that it may get from the model.'),
    external: z
      .boolean()
      .optional()
      .describe('True for a person or a program that Muster does not run, and that reads its own inbox.'),
  })
  .meta({ id: 'CreateAgent' });
export type CreateAgent = z.infer<typeof CreateAgent>;

export const Agent = z
  .object({
    name: Name.describe('What routes and mail call it by.'),
    type: z.string().describe('Its agent type, which says what it can do.'),
    role: AgentRole.describe(
      'A `lead` directs the team. A `teammate` stays for more work. A `worker` has one task or prompt. A `subagent` works for its parent. A `reviewer` judges one change. An `external` member is not run by Muster.',
    ),
    description: z.string().nullable().describe('The label that it was given.'),
    parent: Name.nullable().describe('The agent that started it. Null if a client or the board did.'),
    parentToolUseId: z.string().nullable().describe("The id of the parent's tool call that started it."),
    external: z.boolean().describe('Whether it is a member that Muster does not run.'),
    status: AgentStatus.describe(
      '`queued` waits for a slot, and `waiting` for what `waitingOn` names. `idle` and `completed` have answered, and mail wakes them. `failed` and `stopped` have ended.',
    ),
    waitingOn: WaitingOn.nullable().describe(
      'While it is `waiting`: its `subagents`, `background` work, the `output` of a command or an agent, its `merge`, the next `retry`, an `approval`, more `budget`, or the end of an outage of the `model`.',
    ),
    waitingFor: z.string().nullable().meta({ description: 'The particulars of `waitingOn`, in words.' }),
    outage: Outage.nullable(),
    taskId: z.string().nullable().describe('The task that it works on.'),
    model: z.string().nullable().describe('Its model. Null until one has been chosen.'),
    permissionMode: PermissionMode,
    result: z.string().nullable().describe('Its latest answer.'),
    structuredOutput: z.unknown().describe('That answer as JSON, if it has an `outputSchema`. Otherwise null.'),
    error: z.string().nullable().describe('Why it failed or was stopped.'),
    errorCode: z
      .string()
      .nullable()
      .describe(
        'Why it failed: `model`, `max_turns`, `invalid_output`, `repeated_call`, `failed_landings`, `worker_deaths`, `hook`, `script` or `internal`.',
      ),
    turns: z.int().describe('How many replies it has had from the model.'),
    contextTokens: z
      .int()
      .meta({ description: 'The size of its last request. Zero before the first, and after a compaction.' }),
    contextWindow: z
      .int()
      .nullable()
      .describe('How many tokens fit in one request to its model. Null whenever `contextTokens` is zero.'),
    usage: Usage,
    costUsd: z.number().describe('What all its model calls have cost, in US dollars.'),
    createdAt: Time.describe('When it joined the team.'),
  })
  .meta({ id: 'Agent', description: 'A member of a team: an agent that Muster runs, or an external one.' });
export type Agent = z.infer<typeof Agent>;

export interface Failure {
  code:
    | 'model'
    | 'max_turns'
    | 'invalid_output'
    | 'repeated_call'
    | 'failed_landings'
    | 'worker_deaths'
    | 'hook'
    | 'script'
    | 'internal';
  message: string;
}
