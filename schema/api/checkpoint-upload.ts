import { z } from 'zod';

/** How a worker saves a small checkpoint in the hub. The last object is its commit, and the hub has all the others that it needs. */
export const CheckpointUpload = z.strictObject({
  ref: z
    .string()
    .regex(/^refs\/checkpoints\/\d{1,16}\/[0-9a-f-]{36}$/)
    .describe('The ref that is to name the commit.'),
  objects: z
    .array(
      z.strictObject({
        type: z.enum(['blob', 'tree', 'commit']).describe('The kind of git object.'),
        base64: z.base64().describe("Its content, without git's header."),
      }),
    )
    .min(1)
    .describe('The git objects that the hub lacks, with the commit last.'),
});
export type CheckpointUpload = z.infer<typeof CheckpointUpload>;
