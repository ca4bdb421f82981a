import { z } from 'zod';
import { namedObject } from '../basics/fields.ts';

/** The value of `review` that stands for no agent type. */
export const PERSON = 'person';

export const REVIEW_LIMITS = {
  /** The round in which findings no longer go back to the author, but to a person. */
  rounds: 3,
  findings: 32,
  textChars: 2_000,
};

/** What a reviewing agent must answer. Any agent can end with JSON, whatever tools it has. */
export const ReviewAnswer = z
  .object({
    summary: z.string(),
    findings: z.array(
      z.object({
        file: z.string().nullish(),
        line: z.int().nullish(),
        problem: z.string().min(1),
        blocking: z.boolean(),
      }),
    ),
    verdict: z.enum(['approve', 'request_changes', 'cannot_judge']),
  })
  .refine(
    ({ verdict, findings }) =>
      verdict === 'cannot_judge' || (verdict === 'request_changes') === findings.some(({ blocking }) => blocking),
    'the verdict must be request_changes if a finding is blocking, and only then',
  );
export type ReviewAnswer = z.infer<typeof ReviewAnswer>;

export const ReviewFinding = namedObject('ReviewFinding', {
  file: z.string().nullable().describe('The file that it is about, if any.'),
  line: z.int().nullable().describe('The line in that file.'),
  problem: z.string().describe('What is wrong.'),
  blocking: z.boolean().describe('False for a remark, which holds nothing back.'),
});
export type ReviewFinding = z.infer<typeof ReviewFinding>;

export const Review = namedObject('Review', {
  verdict: z
    .enum(['pending', 'approved', 'changes_requested'])
    .describe('`changes_requested` sends the change back to its author.'),
  reviewer: z.string().describe('Who gives the verdict: an agent, or `user`.'),
  type: z.string().describe("The team's `review` at the time."),
  rounds: z.int().describe('How often the change has been reviewed, in this merge and in those that came back.'),
  summary: z.string().nullable().describe("The reviewer's own words."),
  findings: z.array(ReviewFinding).describe("An agent's. They stay when a person takes the verdict over."),
  handover: z.string().nullable().describe('Why a person decides in place of an agent.'),
});
export type Review = z.infer<typeof Review>;
