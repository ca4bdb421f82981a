import { z } from 'zod';
import { Line, Name, namedObject, RequiredLine, RequiredText, Time } from '../basics/fields.ts';

export const FINDING_LIMITS = { findings: 32, textChars: 10_000 };

const Level = z.enum(['low', 'medium', 'high', 'xhigh', 'max']);
const Severity = z.enum(['important', 'nit', 'pre_existing']);
const Verdict = z.enum(['CONFIRMED', 'PLAUSIBLE']);
const Outcome = z.enum(['fixed', 'skipped', 'no_change_needed']);
const Explanation = RequiredText.max(FINDING_LIMITS.textChars);

/** As a model gives them. */
export const ReportedFindings = z.strictObject({
  level: Level.optional(),
  findings: z
    .array(
      z.strictObject({
        file: RequiredLine,
        line: z.int().min(1).optional(),
        summary: Explanation,
        failure_scenario: Explanation,
        short_summary: Line.optional(),
        category: Line.optional(),
        severity: Severity.optional(),
        verdict: Verdict.optional(),
        outcome: Outcome.optional(),
        branch: Line.optional(),
      }),
    )
    .max(FINDING_LIMITS.findings),
});
export type ReportedFindings = z.infer<typeof ReportedFindings>;

export const Finding = namedObject('Finding', {
  id: z.string().describe("What tells it from the team's other findings."),
  agent: Name.describe('The agent that reported it.'),
  taskId: z.string().nullable().describe('The task that the agent had then.'),
  file: z.string().describe('From the root of the repository.'),
  line: z.int().nullable().describe('The line in that file, from 1.'),
  summary: z.string().describe('What is wrong.'),
  failureScenario: z.string().describe('The input or state that leads to the wrong result.'),
  shortSummary: z.string().nullable().describe('The summary in one line.'),
  category: z.string().nullable().describe("The kind of fault, in the agent's own word."),
  severity: Severity.nullable().describe(
    '`important` should be mended, a `nit` is minor, and `pre_existing` was there before the change.',
  ),
  verdict: Verdict.nullable().describe('`CONFIRMED` if the agent has shown it to happen.'),
  outcome: Outcome.nullable().describe('What the agent did about it, if it was to fix things.'),
  branch: z.string().nullable().describe("The branch of the file, if that is not the agent's own."),
  level: Level.nullable().describe('How thorough the review was.'),
  createdAt: Time.describe('When it was reported.'),
});
export type Finding = z.infer<typeof Finding>;
