import { z } from 'zod';
import { Line, RequiredLine, RequiredText, rowId, Text, Time } from '../basics/fields.ts';
import { Flag } from './merge.ts';
import { Review } from './review.ts';

export const ApprovalStatus = z.enum(['pending', 'approved', 'denied', 'withdrawn']);
export type ApprovalStatus = z.infer<typeof ApprovalStatus>;

export const ApprovalId = rowId('an approval');

export const Question = z.strictObject({
  question: RequiredLine,
  header: Line.optional(),
  options: z
    .array(z.strictObject({ label: RequiredLine, description: Line.optional(), preview: Text.optional() }))
    .min(2)
    .max(4),
  multiSelect: z.boolean().optional(),
});
export type Question = z.infer<typeof Question>;

const Permission = z.object({
  kind: z.literal('permission'),
  request: z.object({
    tool: z.string(),
    input: z.unknown(),
    reason: z.string().describe('Why the call needs approval.'),
    rules: z.array(z.string()).describe('What `remember` would allow. Empty when no allow rule can cover the call.'),
  }),
});
const Plan = z.object({ kind: z.literal('plan'), request: z.object({ plan: RequiredText }) });
const Questions = z.object({ kind: z.literal('question'), request: z.object({ questions: z.array(Question) }) });

const Landing = z.object({
  kind: z.literal('landing'),
  request: z.object({
    mergeId: z.string(),
    subject: z.string(),
    tree: z.string().describe("The author's files. An approval covers these and no others."),
    paths: z.array(z.string()).describe('The protected paths that the change touches.'),
    flags: z.array(Flag),
    review: Review.nullable().describe('The review that the answer settles. Null if it is only about `paths`.'),
  }),
});

/** What an agent asks for. */
export const ApprovalContent = z.discriminatedUnion('kind', [Permission, Plan, Questions, Landing]);
export type ApprovalContent = z.infer<typeof ApprovalContent>;

const common = {
  id: ApprovalId,
  agent: z.string(),
  reviewer: z.string().describe('`user`, or the lead for a plan of its teammate. A person can answer either.'),
  status: ApprovalStatus,
  feedback: z.string().nullable(),
  answers: z.record(z.string(), z.string()).nullable(),
  answeredBy: z.string().nullable(),
  createdAt: Time,
  answeredAt: Time.nullable(),
};

export const Approval = z
  .discriminatedUnion('kind', [
    Permission.extend(common),
    Plan.extend(common),
    Questions.extend(common),
    Landing.extend(common),
  ])
  .meta({ id: 'Approval' });
export type Approval = z.infer<typeof Approval>;

export const AnswerApproval = z
  .strictObject({
    approve: z.boolean(),
    feedback: Text.optional().describe('A note that the agent reads, whether the answer is yes or no.'),
    answers: z
      .record(Line, Text)
      .optional()
      .describe("For a question: each answer, under the question's text or header."),
    remember: z.boolean().optional(),
  })
  .meta({ id: 'AnswerApproval' });
export type AnswerApproval = z.infer<typeof AnswerApproval>;
