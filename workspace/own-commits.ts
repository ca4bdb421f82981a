import type { Change, Snapshot } from '../schema/files.ts';
import { headOf } from '../schema/text.ts';
import type { Git } from './git.ts';

const MOST = { messages: 50, chars: 20_000 };

/** The messages of the commits that an agent has made for its change, oldest first, less what `target` has. */
export async function ownMessages(git: Git, { base, checkpoint }: Change, target: Snapshot): Promise<string[]> {
  const earlier = base.earlierMessages ?? [];
  if (checkpoint.head === base.head) return earlier;
  const flags = ['-z', '--format=%B', '--reverse', '--first-parent', '--no-merges'];
  // Whatever has a tag or a branch in the source is someone else's work, which the agent has only checked out.
  const known = [base.head, target.head, '--glob=refs/namespaces/*/refs/source/*'];
  const messages = await git.list(['log', ...flags, checkpoint.head, '--not', ...known]);
  return [...earlier, ...messages.map((message) => headOf(message, MOST.chars))].slice(0, MOST.messages);
}
