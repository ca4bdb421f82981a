import type { Diff } from '../schema/teams/merge.ts';

const TRIES = 3;

/** A diff with all of its patch, which the API gives in parts. It starts again if a commit comes between two. */
export async function wholeDiff(read: (offset?: number) => Promise<Diff>): Promise<Diff> {
  for (let tries = 0; tries < TRIES; tries++) {
    const first = await read();
    let [part, patch] = [first, first.patch];
    const isSame = (): boolean => part.base === first.base && part.head === first.head;
    while (part.nextOffset && isSame()) {
      part = await read(part.nextOffset);
      patch += part.patch;
    }
    if (isSame()) return { ...part, patch };
  }
  throw new Error('The files kept changing while their diff was read. Try again.');
}
