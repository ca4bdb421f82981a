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
  id: z.string(),
  agent: Name,
  taskId: z.string().nullable(),
  file: z.string(),
  line: z.int().nullable(),
  summary: z.string(),
  failureScenario: z.string(),
  shortSummary: z.string().nullable(),
  category: z.string().nullable(),
  severity: Severity.nullable(),
  verdict: Verdict.nullable(),
  outcome: Outcome.nullable(),
  branch: z.string().nullable(),
  level: Level.nullable().describe('How thorough the review was.'),
  createdAt: Time,
});
export type Finding = z.infer<typeof Finding>;
