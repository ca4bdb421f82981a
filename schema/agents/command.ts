import { z } from 'zod';
import { Name } from '../basics/fields.ts';

/** A shell command that an agent has started in the background. */
export const BackgroundCommand = z
  .object({
    agent: Name.describe('The agent that started it.'),
    name: z.string().meta({ description: 'Such as `command-1`. Each agent counts its own.' }),
    command: z.string().describe('The shell command.'),
    running: z.boolean().describe('False once it has ended or been stopped.'),
  })
  .meta({ id: 'BackgroundCommand' });
export type BackgroundCommand = z.infer<typeof BackgroundCommand>;
