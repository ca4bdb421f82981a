import { z } from 'zod';
import { Argument, namedObject, rowId, Time } from '../basics/fields.ts';
import { Review } from './review.ts';

export const MergeId = rowId('a merge');

export const MergeStatus = z.enum(['queued', 'verifying', 'in_review', 'landed', 'conflict', 'failed']);
export type MergeStatus = z.infer<typeof MergeStatus>;

/** Something in a change that passing checks say nothing about, and that a person should look at. */
export const Flag = namedObject('Flag', {
  kind: z.enum(['check_changed', 'test_removed', 'binary_added', 'large_file']),
  path: z.string(),
});
export type Flag = z.infer<typeof Flag>;

export const Merge = namedObject('Merge', {
  id: z.string(),
  agent: z.string(),
  taskId: z.string().nullable(),
  subject: z.string(),
  branchWork: z
    .object({
      kind: z.enum(['sync', 'pushed', 'revert']),
      taskId: z.string().nullable().describe('The task that a revert takes off the branch.'),
    })
    .nullable()
    .describe("Set when it lands a sync, pushed commits or a revert, and not an agent's own change."),
  status: MergeStatus,
  commit: z.string().nullable().describe('Null until it lands, and when the head already had it all.'),
  verified: z.boolean(),
  reason: z.string().nullable().describe('In one line, why it waits, came back, or is not verified.'),
  output: z.string().nullable(),
  checkId: z.string().nullable().describe('The run of the checks that decided it.'),
  flags: z.array(Flag),
  review: Review.nullable().describe('Null until someone is asked to review it.'),
  conflicts: z.array(z.string()),
  waitsFor: z
    .array(z.string())
    .describe('While it waits its turn, the paths that a change ahead of it holds: up to 100.'),
  createdAt: Time,
  finishedAt: Time.nullable(),
});
export type Merge = z.infer<typeof Merge>;

export const Shelf = namedObject('Shelf', {
  ref: z.string(),
  commit: z.string(),
  agent: z.string(),
  taskId: z.string().nullable(),
  reason: z.string(),
});
export type Shelf = z.infer<typeof Shelf>;

const fileMode = (side: string): z.ZodNullable<z.ZodString> =>
  z.string().nullable().describe(`Git's mode ${side}, such as 100644. Null where the file does not exist.`);

export const ChangedFile = z.object({
  path: z.string(),
  additions: z.int().nullable().describe('Lines added. Null for a binary file.'),
  deletions: z.int().nullable().describe('Lines removed. Null for a binary file.'),
  oldPath: z.string().nullable().describe('Its earlier name, if it was renamed.'),
  oldMode: fileMode('before the change'),
  newMode: fileMode('after the change'),
});
export type ChangedFile = z.infer<typeof ChangedFile>;

export const Diff = namedObject('Diff', {
  base: z.string(),
  head: z.string(),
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
