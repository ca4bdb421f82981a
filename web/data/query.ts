import { useEffect, useEffectEvent, useRef, useState } from 'react';
import { isTransient } from '../../client/errors.ts';
import type { Operation, Request, ResponseOf } from '../../client/index.ts';
import { noteFailure, useClient } from './session.ts';

/** After a failed reload it has both the last value and the error. */
export interface Query<T> {
  value?: T;
  error?: Error;
}

type Revision = string | number;

const REST_MS = 400;
const RETRY_MS = 2_000;

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Loads now, again whenever `revision` changes, and again after an outage. One load runs at a time, with a rest after
 * it, so a burst of changes costs two requests. To load something else, give the component another `key`.
 */
export function useQuery<T>(load: (signal: AbortSignal) => Promise<T>, revision: Revision = 0): Query<T> {
  const [query, setQuery] = useState<Query<T>>({});
  const loadLatest = useEffectEvent(load);
  const want = useRef<(revision: Revision) => void>(null);

  useEffect(() => {
    const unmounted = new AbortController();
    let wanted: Revision;
    let isLoading = false;
    want.current = async (next) => {
      wanted = next;
      if (isLoading) return;
      isLoading = true;
      for (let loaded: Revision | null = null; loaded !== wanted && !unmounted.signal.aborted; ) {
        loaded = wanted;
        try {
          setQuery({ value: await loadLatest(unmounted.signal) });
          await pause(REST_MS);
        } catch (thrown) {
          if (unmounted.signal.aborted) return;
          const error = noteFailure(thrown);
          setQuery(({ value }) => ({ value, error }));
          if (isTransient(error)) loaded = null;
          await pause(RETRY_MS);
        }
      }
      isLoading = false;
    };
    return () => unmounted.abort();
  }, []);
  useEffect(() => void want.current?.(revision), [revision]);
  return query;
}

export function useCall<Op extends Operation>(
  operation: Op,
  request: Request<Op>,
  revision: Revision,
): Query<ResponseOf<Op>> {
  const client = useClient();
  return useQuery((signal) => client.call(operation, { ...request, signal }), revision);
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** The time, renewed every `everyMs` while `isTicking`. */
export function useNow(everyMs: number, isTicking = true): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = isTicking ? setInterval(() => setNow(Date.now()), everyMs) : undefined;
    return () => clearInterval(timer);
  }, [everyMs, isTicking]);
  return now;
}
