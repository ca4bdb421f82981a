// What an agent's own use of git means for its change.

import { headOf } from '../../schema/basics/text.ts';
import type { Change, Snapshot } from '../../schema/teams/files.ts';
import type { Git } from './git.ts';

const MOST = { messages: 50, chars: 20_000 };
/** Whatever has a tag or a branch in the source is someone else's work, which the agent has only checked out. */
const SOURCE_REFS = '--glob=refs/namespaces/*/refs/source/*';

/** The messages of the commits that an agent has made for its change, oldest first, less what `target` has. */
export async function ownMessages(git: Git, { base, checkpoint }: Change, target: Snapshot): Promise<string[]> {
  if (checkpoint.head === base.head) return [];
  const log = (...range: string[]): Promise<string[]> =>
    git.list(['log', '-z', '--format=%B', '--reverse', '--first-parent', '--no-merges', ...range]);
  const [made, left] = await Promise.all([
    log(checkpoint.head, '--not', base.head, target.head, SOURCE_REFS),
    log(`--max-count=${MOST.messages}`, base.head, '--not', checkpoint.head),
  ]);
  // Amending the commit that it started from does not make that commit's message its own.
  const own = made.filter((message) => !left.includes(message));
  return own.slice(0, MOST.messages).map((message) => headOf(message, MOST.chars).trimEnd());
}

/**
 * The tree to measure a change from. An agent that has branched off an older commit, as with `git checkout -b x main`,
 * lacks what came after that commit, and has not deleted it.
 */
export async function startOfChange(git: Git, { base, checkpoint }: Change): Promise<string> {
  const fork = checkpoint.head === base.head ? null : await git.ask(['merge-base', base.head, checkpoint.head]);
  return fork === null || fork === base.head ? base.tree : git.run(['rev-parse', `${fork}^{tree}`]);
}
