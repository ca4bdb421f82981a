import { z } from 'zod';
import { Line, Name, RequiredLine, RequiredText, Time } from '../basics/fields.ts';
import { OutputSchema } from '../basics/output-schema.ts';
import { Effort } from '../project/agent-file.ts';
import { Agent, AgentStatus } from './agent.ts';

export const WORKFLOW_LIMITS = {
  scriptChars: 200_000,
  agents: 200,
  /** Loop turns and function calls. Unlike a clock, this gives the same verdict on every machine. */
  steps: 20_000_000,
  /** For a script that spends its time inside built-in functions, where steps are not counted. */
  wallMs: 30_000,
  memoryMiB: 128,
  stackKiB: 256,
  /** All prompts, options and the return value together, as JSON. */
  outputChars: 8_000_000,
  /** Of an agent's text on its way into the script, and of the return value on its way into mail. */
  answerChars: 100_000,
  notes: 500,
  noteChars: 1_000,
};

/** The arguments of a script's `agent()`. */
export const AgentRequest = z.strictObject({
  prompt: RequiredText,
  label: Line.optional(),
  phase: Line.optional(),
  schema: OutputSchema.optional(),
  model: RequiredLine.optional(),
  effort: Effort.optional(),
  agentType: RequiredLine.optional(),
  // It holds of every agent.
  isolation: z.literal('worktree').optional(),
});
export type AgentRequest = z.infer<typeof AgentRequest>;

export const WorkflowMeta = z.object({
  name: Line.optional(),
  description: Line.optional(),
  phases: z
    .array(z.union([Line, z.object({ title: Line }).transform(({ title }) => title)]))
    .max(100)
    .optional(),
});
export type WorkflowMeta = z.infer<typeof WorkflowMeta>;

/** A call of `phase()` or `log()`. */
export interface Note {
  kind: 'phase' | 'log';
  text: string;
}

export const Workflow = Agent.pick({
  name: true,
  description: true,
  parent: true,
  status: true,
  result: true,
  structuredOutput: true,
  error: true,
})
  .extend({
    title: z.string().nullable().meta({ description: "The `name` in its script's `meta`." }),
    phases: z.array(z.string()).meta({ description: 'Those that it declared, then any others that it has used.' }),
    phase: z.string().nullable().meta({ description: 'The one that it entered last.' }),
    logs: z.array(z.string()).describe('The lines that its script has logged.'),
    calls: z
      .array(
        z.object({
          agent: Name.nullable().meta({ description: 'Null when the call was refused.' }),
          label: z.string().nullable().describe('What the script called this agent.'),
          phase: z.string().nullable().describe('The phase that the call belongs to.'),
          status: AgentStatus.describe("The agent's status."),
          error: z.string().nullable().meta({ description: 'Why the script got null.' }),
        }),
      )
      .describe('One for each `agent()` that its script has called.'),
    createdAt: Time.describe('When it was started.'),
  })
  .meta({ id: 'Workflow' });
export type Workflow = z.infer<typeof Workflow>;
