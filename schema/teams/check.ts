import { z } from 'zod';
import { namedObject, rowId, Time } from '../basics/fields.ts';
import { headOf, tailOf } from '../basics/text.ts';

export const CheckOutcome = z.enum(['passed', 'failed', 'could_not_run']);
export type CheckOutcome = z.infer<typeof CheckOutcome>;

export const CheckId = rowId('a check');

/** One run of `setup` and `verify` on a commit. */
export const Check = namedObject('Check', {
  id: CheckId.describe('What routes call it by.'),
  commit: z.string().describe('The commit that was checked.'),
  outcome: CheckOutcome.describe(
    '`could_not_run` says nothing about the code, as when the time ran out or `setup` failed.',
  ),
  step: z.enum(['setup', 'verify']).describe('The last of the two that was started.'),
  command: z.string().describe('The command of that step.'),
  fresh: z.boolean().describe('Whether it ran in a new worktree, with no files from an earlier run.'),
  reason: z.string().describe('How it ended, in one line.'),
  failures: z.string().describe('The parts of the output that say what went wrong.'),
  output: z.string().describe('What the command printed.'),
  createdAt: Time.describe('When it ended.'),
});
export type Check = z.infer<typeof Check>;

/** A run that is not stored yet. */
export type CheckResult = Omit<Check, 'id' | 'createdAt'>;

/** What other rows keep of a stored run. */
export type CheckSummary = Omit<Check, 'output' | 'createdAt'>;

/** For a model: the command, then what failed, then how it ended. */
export function describeCheck({ id, command, failures, reason }: CheckSummary): string {
  return [`$ ${command}`, failures, `[check-${id}: ${reason}]`].filter(Boolean).join('\n');
}

/** Both ends of a long output, in whole lines. */
export function shortOutput(output: string, length = 30_000): string {
  if (output.length <= length) return output;
  const head = headOf(output, length / 3).replace(/\n.*$/, '');
  const tail = tailOf(output, length - length / 3 - 100).replace(/^.*\n/, '');
  return `${head}\n[${output.length - head.length - tail.length} characters left out.]\n${tail}`;
}
