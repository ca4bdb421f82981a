import { z } from 'zod';

/** How a worker saves a small checkpoint in the hub. The last object is its commit, and the hub has all the others that it needs. */
export const CheckpointUpload = z.strictObject({
  ref: z.string().regex(/^refs\/checkpoints\/\d{1,16}\/[0-9a-f-]{36}$/),
  objects: z.array(z.strictObject({ type: z.enum(['blob', 'tree', 'commit']), base64: z.base64() })).min(1),
});
export type CheckpointUpload = z.infer<typeof CheckpointUpload>;
