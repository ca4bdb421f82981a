import { z } from 'zod';
import { Line, RequiredLine, RequiredText, rowId, Text, Time } from '../basics/fields.ts';
import { Flag } from './merge.ts';
import { Review } from './review.ts';

export const ApprovalStatus = z.enum(['pending', 'approved', 'denied', 'withdrawn']);
export type ApprovalStatus = z.infer<typeof ApprovalStatus>;

export const ApprovalId = rowId('an approval');

export const Question = z.strictObject({
  question: RequiredLine.describe('What the agent asks.'),
  header: Line.optional().describe('A short label for the question.'),
  options: z
    .array(
      z.strictObject({
        label: RequiredLine.describe('The answer, in a few words.'),
        description: Line.optional().describe('What choosing it means.'),
        preview: Text.optional().describe('A sample of it, such as code.'),
      }),
    )
    .min(2)
    .max(4)
    .describe('The answers that it offers. Any other text will do too.'),
  multiSelect: z.boolean().optional().describe('Whether several options may be chosen.'),
});
export type Question = z.infer<typeof Question>;

const Permission = z.object({
  kind: z.literal('permission').describe('A tool call needs permission.'),
  request: z
    .object({
      tool: z.string().describe("The tool's name."),
      input: z.unknown().describe("The call's input, as the model wrote it."),
      reason: z.string().describe('Why the call needs approval.'),
      rules: z.array(z.string()).describe('What `remember` would allow. Empty when no allow rule can cover the call.'),
    })
    .describe('The call.'),
});
const Plan = z.object({
  kind: z.literal('plan').describe('An agent in plan mode asks to carry out its plan.'),
  request: z.object({ plan: RequiredText.describe('The plan, in Markdown.') }).describe('What it proposes.'),
});
const Questions = z.object({
  kind: z.literal('question').describe('An agent has questions.'),
  request: z
    .object({ questions: z.array(Question).describe('Each gets an entry in `answers`.') })
    .describe('What it asks.'),
});

const Landing = z.object({
  kind: z.literal('landing').describe("A change needs a person's word before it lands."),
  request: z
    .object({
      mergeId: z.string().describe('The merge that waits.'),
      subject: z.string().describe('What the change is, in one line.'),
      tree: z.string().describe("The author's files. An approval covers these and no others."),
      paths: z.array(z.string()).describe('The protected paths that the change touches.'),
      flags: z.array(Flag).describe('What in it deserves a closer look.'),
      review: Review.nullable().describe('The review that the answer settles. Null if it is only about `paths`.'),
    })
    .describe('The change.'),
});

/** What an agent asks for. */
export const ApprovalContent = z.discriminatedUnion('kind', [Permission, Plan, Questions, Landing]);
export type ApprovalContent = z.infer<typeof ApprovalContent>;

const common = {
  id: ApprovalId.describe('What routes call it by.'),
  agent: z.string().describe('The agent that waits for the answer.'),
  reviewer: z.string().describe('`user`, or the lead for a plan of its teammate. A person can answer either.'),
  status: ApprovalStatus.describe('`withdrawn` means that it no longer needs an answer, as when its agent has ended.'),
  feedback: z.string().nullable().describe('The note that came with the answer.'),
  answers: z
    .record(z.string(), z.string())
    .nullable()
    .describe("For a question, each answer under the question's text."),
  answeredBy: z.string().nullable().describe('Who answered it.'),
  createdAt: Time.describe('When it was asked for.'),
  answeredAt: Time.nullable().describe('When it was answered.'),
};

export const Approval = z
  .discriminatedUnion('kind', [
    Permission.extend(common),
    Plan.extend(common),
    Questions.extend(common),
    Landing.extend(common),
  ])
  .meta({ id: 'Approval', description: 'A request that waits for an answer, or has had one.' });
export type Approval = z.infer<typeof Approval>;

export const AnswerApproval = z
  .strictObject({
    approve: z.boolean().describe('True grants the request, and false refuses it.'),
    feedback: Text.optional().describe('A note that the agent reads, whether the answer is yes or no.'),
    answers: z
      .record(Line, Text)
      .optional()
      .describe("For a question: each answer, under the question's text or header."),
    remember: z
      .boolean()
      .optional()
      .describe("For a permission: also adds the request's `rules` to the team's `allowedTools`."),
  })
  .meta({ id: 'AnswerApproval' });
export type AnswerApproval = z.infer<typeof AnswerApproval>;
