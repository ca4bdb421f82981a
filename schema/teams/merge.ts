import { z } from 'zod';
import { Argument, namedObject, rowId, Time } from '../basics/fields.ts';
import { Review } from './review.ts';

export const MergeId = rowId('a merge');

export const MergeStatus = z.enum(['queued', 'verifying', 'in_review', 'landed', 'conflict', 'failed']);
export type MergeStatus = z.infer<typeof MergeStatus>;

/** Something in a change that passing checks say nothing about, and that a person should look at. */
export const Flag = namedObject('Flag', {
  kind: z
    .enum(['check_changed', 'test_removed', 'binary_added', 'large_file'])
    .describe(
      'The change edits what `verify` runs, removes or skips tests, adds a binary file, or makes a file larger than 1 MiB.',
    ),
  path: z.string().describe('The file that it is about.'),
});
export type Flag = z.infer<typeof Flag>;

export const Merge = namedObject(
  { id: 'Merge', description: "One attempt to land a change on the team's branch." },
  {
    id: z.string().describe('What events and approvals call it by.'),
    agent: z.string().describe('The author of the change, unless `branchWork` is set.'),
    taskId: z.string().nullable().describe('The task that the change is for.'),
    subject: z.string().describe('What the change is, in one line.'),
    branchWork: z
      .object({
        kind: z
          .enum(['sync', 'pushed', 'revert'])
          .describe("A sync, commits that others pushed to the team's branch, or a revert."),
        taskId: z.string().nullable().describe('The task that a revert takes off the branch.'),
      })
      .nullable()
      .describe("Set when it lands a sync, pushed commits or a revert, and not an agent's own change."),
    status: MergeStatus.describe(
      '`queued`, `verifying` and `in_review` are under way. `conflict` and `failed` did not land, and another try is a new merge.',
    ),
    commit: z.string().nullable().describe('Null until it lands, and when the head already had it all.'),
    verified: z.boolean().describe('Whether `verify` passed on it.'),
    reason: z.string().nullable().describe('In one line, why it waits, came back, or is not verified.'),
    output: z.string().nullable().describe('What the checks printed, or why it came back.'),
    checkId: z.string().nullable().describe('The run of the checks that decided it.'),
    flags: z.array(Flag).describe('What a person should look at, which passing checks say nothing about.'),
    review: Review.nullable().describe('Null until someone is asked to review it.'),
    conflicts: z.array(z.string()).describe('The files that did not merge.'),
    waitsFor: z
      .array(z.string())
      .describe('While it waits its turn, the paths that a change ahead of it holds: up to 100.'),
    createdAt: Time.describe('When it was queued.'),
    finishedAt: Time.nullable().describe('When it landed or came back.'),
  },
);
export type Merge = z.infer<typeof Merge>;

export const Shelf = namedObject(
  { id: 'Shelf', description: 'Work that did not land.' },
  {
    ref: z.string().describe('The ref that keeps the work, which can be fetched from `/git/{team}`.'),
    commit: z.string().describe('The commit that the ref names.'),
    agent: z.string().describe('Whose work it is.'),
    taskId: z.string().nullable().describe('The task that it was for.'),
    reason: z.string().describe('Why it did not land.'),
  },
);
export type Shelf = z.infer<typeof Shelf>;

const fileMode = (side: string): z.ZodNullable<z.ZodString> =>
  z.string().nullable().describe(`Git's mode ${side}, such as 100644. Null where the file does not exist.`);

export const ChangedFile = z.object({
  path: z.string().describe('From the root of the repository.'),
  additions: z.int().nullable().describe('Lines added. Null for a binary file.'),
  deletions: z.int().nullable().describe('Lines removed. Null for a binary file.'),
  oldPath: z.string().nullable().describe('Its earlier name, if it was renamed.'),
  oldMode: fileMode('before the change'),
  newMode: fileMode('after the change'),
});
export type ChangedFile = z.infer<typeof ChangedFile>;

export const Diff = namedObject('Diff', {
  base: z.string().describe('The commit before the changes.'),
  head: z.string().describe('The commit after them.'),
  files: z.array(ChangedFile).describe('Every changed file, also when `patch` is cut short.'),
  patch: z.string().describe('Up to 8 MiB of the patch.'),
  truncated: z.boolean().describe('Whether the patch goes on.'),
  nextOffset: z.int().nullable().describe('The `offset` at which the patch goes on. Null at its end.'),
});
export type Diff = z.infer<typeof Diff>;

/** Which part of a diff is wanted. */
export const DiffPart = z.strictObject({
  path: Argument.optional().describe('Only this one of `files`.'),
  offset: z.coerce.number().int().min(0).optional().describe('The `nextOffset` of the part before.'),
});
export type DiffPart = z.infer<typeof DiffPart>;
