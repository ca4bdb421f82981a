import { z } from 'zod';
import { Name } from '../basics/fields.ts';

/** A shell command that an agent has started in the background. */
export const BackgroundCommand = z
  .object({
    agent: Name,
    name: z.string().meta({ description: 'Such as `command-1`. Each agent counts its own.' }),
    command: z.string(),
    running: z.boolean(),
  })
  .meta({ id: 'BackgroundCommand' });
export type BackgroundCommand = z.infer<typeof BackgroundCommand>;
