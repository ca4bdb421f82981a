import { z } from 'zod';
import { invalid } from '../../schema/basics/errors.ts';
import { enterSideWorktree, exitSideWorktree, hasExperimented } from '../../store/files/side-worktree.ts';
import { defineTool } from './tool.ts';

export const EnterWorktree = defineTool({
  name: 'EnterWorktree',
  kind: 'team',
  onDemand: true,
  input: z.strictObject({
    name: z
      .string()
      .regex(/^[\w./-]{1,64}$/, 'must be 1 to 64 letters, digits, ".", "/", "-" or "_"')
      .optional(),
  }),
  access: () => ({ kind: 'team', changesWork: true }),
  async run({ name = 'experiment' }, { tx, agent }) {
    await enterSideWorktree(tx, agent, name);
    return { text: `You are in the side worktree ${name}, with the same files at the same paths.` };
  },
});

export const ExitWorktree = defineTool({
  name: 'ExitWorktree',
  kind: 'team',
  onDemand: true,
  input: z.strictObject({
    action: z.enum(['merge', 'keep', 'drop', 'remove']),
    discard_changes: z.boolean().optional(),
  }),
  // Going back takes nothing that plan mode forbids, and an agent in that mode must have a way out.
  access: ({ action }) => ({ kind: 'team', changesWork: action === 'merge' }),
  async run({ action, discard_changes: discards }, { tx, agent }) {
    if (discards && (action === 'merge' || action === 'keep'))
      throw invalid(`discard_changes contradicts ${action}. Leave it out, or use drop.`);
    if (action === 'remove' && !discards && hasExperimented(agent))
      throw invalid('The side worktree has changes. Use merge, keep or drop, or set discard_changes.');
    const shelf = await exitSideWorktree(tx, agent, action === 'remove' ? 'drop' : action);
    if (action === 'merge') return { text: 'You have left the side worktree, and its changes are now your own.' };
    const kept = shelf && action === 'keep' ? ` The experiment is at ${shelf.ref}.` : '';
    return { text: `You have left the side worktree, and your files are as they were before it.${kept}` };
  },
});
