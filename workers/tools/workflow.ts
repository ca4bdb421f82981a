import { z } from 'zod';
import { isShallow, Line, RequiredText } from '../../schema/fields.ts';
import { WORKFLOW_LIMITS } from '../../schema/workflow.ts';
import { startWorkflow } from '../../store/workflows/lifecycle.ts';
import { readMeta, readRequest } from '../workflow/reading.ts';
import { replay } from '../workflow/replay.ts';
import { defineTool, toolError } from './tool.ts';

export const Workflow = defineTool({
  name: 'Workflow',
  kind: 'team',
  onDemand: true,
  limits: WORKFLOW_LIMITS,
  input: z.strictObject({
    script: RequiredText.max(WORKFLOW_LIMITS.scriptChars),
    args: z.unknown().refine(isShallow, 'nests too deeply').optional(),
    description: Line.optional(),
  }),
  unlisted: ['description'],
  /** A dry run up to the first wait finds most mistakes before any agent is paid for. */
  async vet({ script, args }, signal) {
    const { error, meta, calls } = await replay({ script, args, answers: [] }, signal);
    if (error !== undefined) throw toolError(`The script failed, and nothing was started. ${error}`);
    readMeta(meta);
    for (const call of calls) await readRequest(call);
  },
  async run(input, { tx, agent, call }) {
    const { name } = await startWorkflow(tx, agent, call, input);
    return { text: `${name} runs in the background. Its return value will come as mail.` };
  },
});
