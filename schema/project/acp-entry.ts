import { z } from 'zod';
import { RequiredArgument, RequiredLine } from '../basics/fields.ts';
import { AllowedHost } from './allowed-host.ts';

const WithoutNul = z.string().regex(/^[^\0]*$/, 'must not contain a NUL character');

/** One agent in the file that MUSTER_ACP_AGENTS names. `docs/acp.md` explains each field. */
export const AcpEntry = z.strictObject({
  command: RequiredArgument.optional(),
  args: z.array(WithoutNul).optional(),
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), WithoutNul).optional(),
  allowedHosts: z.array(AllowedHost).optional(),
  description: RequiredLine.optional(),
  readablePaths: z.array(WithoutNul.startsWith('/', 'must be an absolute path')).optional(),
  mode: RequiredLine.optional(),
  sessionFiles: z.array(z.string().regex(/^(?![/~]|(.*\/)?\.\.(\/|$))./, 'must be a glob relative to HOME')).optional(),
  resumesElsewhere: z.boolean().optional(),
  pricedAs: RequiredLine.optional(),
  silenceMs: z
    .int()
    .min(100)
    .max(2 ** 31 - 1)
    .optional(),
});
export type AcpEntry = z.infer<typeof AcpEntry>;

export const AcpEntries = z.record(z.string(), AcpEntry, 'must be an object with an entry for each agent');
