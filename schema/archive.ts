// An archive is gzipped JSON lines: a header, rows table by table, each hub followed by its pack and its Git LFS
// objects, and an end mark.
import { z } from 'zod';

/** Goes up only when these records change. A change to the tables is counted by `migrations`. */
export const ARCHIVE_VERSION = 2;

export const ArchiveHeader = z.object({
  format: z.literal('muster-archive'),
  version: z.int().min(1),
  /** The release that wrote it. */
  muster: z.string(),
  /** How many migrations its database had been through. */
  migrations: z.int().min(1),
  /** The hash of each. Release 0.1.0 left this out. */
  migrationHashes: z.array(z.string()).optional(),
  createdAt: z.string(),
});
export type ArchiveHeader = z.infer<typeof ArchiveHeader>;

const ObjectId = z.string().regex(/^[0-9a-f]{40,64}$/);
const RefName = z.string().regex(/^refs\/[!-~\u0080-\uffff]+$/);

export const HubRecord = z.object({
  type: z.literal('hub'),
  key: z.string().regex(/^[0-9a-f]+$/),
  objectFormat: z.enum(['sha1', 'sha256']),
  refs: z.record(RefName, ObjectId),
  symbolicRefs: z.record(RefName, RefName),
  shallow: z.array(ObjectId),
});
export type HubRecord = z.infer<typeof HubRecord>;

export const ArchiveRecord = z.discriminatedUnion('type', [
  /** Each row is the JSON text that Postgres made of it, so that no number or time passes through JavaScript. */
  z.object({ type: z.literal('rows'), table: z.string(), rows: z.array(z.string()) }),
  HubRecord,
  /** The next piece of the latest hub's pack. */
  z.object({ type: z.literal('pack'), base64: z.string() }),
  /** The next piece of one of the latest hub's LFS objects. Since version 2. */
  z.object({ type: z.literal('lfs'), oid: z.string().regex(/^[0-9a-f]{64}$/), base64: z.string() }),
  z.object({ type: z.literal('end') }),
]);
export type ArchiveRecord = z.infer<typeof ArchiveRecord>;
export type RowsRecord = Extract<ArchiveRecord, { type: 'rows' }>;
