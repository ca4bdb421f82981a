import { MutationCache, QueryCache, QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { isTransient } from '../../client/errors.ts';
import { noteFailure } from './session.ts';

const RETRY_MS = 2_000;

function newCache(): QueryClient {
  const cache: QueryClient = new QueryClient({
    queryCache: new QueryCache({ onError: noteFailure }),
    mutationCache: new MutationCache({ onError: noteFailure, onSuccess: () => void cache.invalidateQueries() }),
    defaultOptions: {
      // A server on this machine answers although the browser is offline.
      queries: { networkMode: 'always', retry: (_, error) => isTransient(error), retryDelay: RETRY_MS, gcTime: 0 },
      mutations: { networkMode: 'always' },
    },
  });
  return cache;
}

/** What has been read from the server. It goes when this does, so that no token sees what another has read. */
export function Cache({ children }: { children: ReactNode }): ReactNode {
  const [cache] = useState(newCache);
  return <QueryClientProvider client={cache}>{children}</QueryClientProvider>;
}
