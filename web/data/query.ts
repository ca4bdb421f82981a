import { useQuery as useCachedQuery } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import type { Operation, Request, ResponseOf } from '../../client/index.ts';
import type { ItemOf, ListOperation } from '../../client/paging.ts';
import { useClient } from './session.ts';

/** After a failed reload it has both the last value and the error. */
export interface Query<T> {
  value?: T;
  error?: Error;
}

export interface Freshness<T> {
  /** It loads again when this changes, such as with a team's latest event. */
  revision?: string | number;
  /** For what no event announces. It goes on in a hidden tab, whose title has to stay true. */
  everyMs?: number | false | ((value: T | undefined) => number | false);
  /** Without this, nothing is loaded. */
  isWanted?: boolean;
}

/** A burst of changes costs two requests. */
const REST_MS = 400;

/** `key` names what is loaded. Any action of the person's loads it again too. */
export function useQuery<T>(
  key: readonly unknown[],
  load: (signal: AbortSignal) => Promise<T>,
  { revision = 0, everyMs = false, isWanted = true }: Freshness<T> = {},
): Query<T> {
  const asked = useRef(revision);
  const { data, error, failureReason, isFetching, refetch } = useCachedQuery({
    queryKey: key,
    queryFn: ({ signal }) => load(signal),
    enabled: isWanted,
    refetchInterval: ({ state }) => (typeof everyMs === 'function' ? everyMs(state.data) : everyMs),
    refetchIntervalInBackground: true,
  });
  // A load under way is let finish, or a steady flow of events would starve a slow one.
  const rest = useRef<Promise<unknown>>(null);
  useEffect(() => {
    if (isFetching || !isWanted || asked.current === revision) return;
    let isCurrent = true;
    void Promise.resolve(rest.current).then(() => {
      if (!isCurrent) return;
      asked.current = revision;
      rest.current = refetch().then(() => new Promise((resolve) => setTimeout(resolve, REST_MS)));
    });
    return () => {
      isCurrent = false;
    };
  }, [revision, isFetching, isWanted, refetch]);
  return { value: data, error: failureReason ?? error ?? undefined };
}

export function useCall<Op extends Operation>(
  operation: Op,
  request: Request<Op>,
  freshness?: Freshness<ResponseOf<Op>>,
): Query<ResponseOf<Op>> {
  const client = useClient();
  return useQuery([operation, request], (signal) => client.call(operation, { ...request, signal }), freshness);
}

/** Every page of a list. */
export function useList<Op extends ListOperation>(
  operation: Op,
  request: Request<Op>,
  freshness?: Freshness<ItemOf<Op>[]>,
): Query<ItemOf<Op>[]> {
  const client = useClient();
  const load = (signal: AbortSignal): Promise<ItemOf<Op>[]> => collect(client.list(operation, { ...request, signal }));
  return useQuery([operation, request, 'all'], load, freshness);
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}
