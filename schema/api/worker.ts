import { z } from 'zod';
import { namedObject, Time } from '../basics/fields.ts';

export const Worker = namedObject('Worker', {
  id: z.string(),
  version: z.string().describe('The release of Muster that it runs.'),
  host: z.string(),
  pid: z.int(),
  concurrency: z.int(),
  sandbox: z.boolean().describe('Whether it runs commands in the sandbox.'),
  running: z.int().describe('Agents that it holds now.'),
  startedAt: Time,
  expiresAt: Time,
});
export type Worker = z.infer<typeof Worker>;
