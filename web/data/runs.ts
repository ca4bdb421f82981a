import type { Run } from '../../client/index.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { useIsVisible } from './follow.ts';
import { useList } from './query.ts';

const POLL_MS = 1_000;

/** Events say that something has begun. From then on the list is asked for, since no event has every line of output. */
export function useRuns(team: string, lastRunSeq: number): Run[] {
  const isVisible = useIsVisible();
  const everyMs = (runs: Run[] = []): number | false => isVisible && runs.length > 0 && POLL_MS;
  const request = { team, query: { limit: LIMITS.pageSize } };
  return useList('listRuns', request, { revision: lastRunSeq, everyMs }).value ?? [];
}
