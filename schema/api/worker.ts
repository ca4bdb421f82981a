import { z } from 'zod';
import { namedObject, Time } from '../basics/fields.ts';

export const Worker = namedObject('Worker', {
  id: z.string().describe('New at each start.'),
  version: z.string().describe('The release of Muster that it runs.'),
  host: z.string().describe('The name of its machine.'),
  pid: z.int().describe('Its process on that machine.'),
  concurrency: z.int().describe('How many agents and merges it runs at once, at most.'),
  sandbox: z.boolean().describe('Whether it runs commands in the sandbox.'),
  running: z.int().describe('Agents that it holds now.'),
  startedAt: Time.describe('When it started.'),
  expiresAt: Time.describe('When it is given up for dead, unless a heartbeat comes first.'),
});
export type Worker = z.infer<typeof Worker>;
