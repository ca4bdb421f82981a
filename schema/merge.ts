import { z } from 'zod';
import { Time } from './fields.ts';

export const MergeStatus = z.enum(['queued', 'verifying', 'landed', 'conflict', 'failed']);
export type MergeStatus = z.infer<typeof MergeStatus>;

export const Merge = z
  .object({
    id: z.string(),
    agent: z.string(),
    taskId: z.string().nullable(),
    subject: z.string(),
    status: MergeStatus,
    commit: z.string().nullable().meta({ description: 'Null until it lands, and when the head already had it all.' }),
    verified: z.boolean(),
    output: z.string().nullable(),
    conflicts: z.array(z.string()),
    createdAt: Time,
    finishedAt: Time.nullable(),
  })
  .meta({ id: 'Merge' });
export type Merge = z.infer<typeof Merge>;

export const Shelf = z
  .object({ ref: z.string(), commit: z.string(), agent: z.string(), taskId: z.string().nullable(), reason: z.string() })
  .meta({ id: 'Shelf' });
export type Shelf = z.infer<typeof Shelf>;

export const Diff = z
  .object({
    base: z.string(),
    head: z.string(),
    files: z.array(z.object({ path: z.string(), additions: z.int().nullable(), deletions: z.int().nullable() })),
    patch: z.string(),
    truncated: z.boolean(),
  })
  .meta({ id: 'Diff' });
export type Diff = z.infer<typeof Diff>;
