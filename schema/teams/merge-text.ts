// Apart from the schema, so that the dashboard's bundle needs no zod.

import type { Merge } from './merge.ts';

export const cameBack = ({ status }: Merge): boolean => status === 'conflict' || status === 'failed';

function isSameWork(merge: Merge, other: Merge): boolean {
  // A sync or a revert is the user's, and lands under its subject whoever mends it.
  if (merge.agent === 'user') return other.subject === merge.subject;
  // A task may be tried again by another agent.
  return other.taskId === merge.taskId && (merge.taskId !== null || other.agent === merge.agent);
}

/** For a merge that came back, the later one among `merges` with which its work landed. */
export function mendedBy(merge: Merge, merges: readonly Merge[]): Merge | undefined {
  if (!cameBack(merge)) return undefined;
  return merges.find(
    (other) => other.status === 'landed' && Number(other.id) > Number(merge.id) && isSameWork(merge, other),
  );
}
