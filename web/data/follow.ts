import { useEffect, useState, useSyncExternalStore } from 'react';
import type { StreamState } from '../../client/index.ts';
import { noteFailure, useClient } from './session.ts';
import { TeamLog } from './team-log.ts';

export interface Following {
  log: TeamLog;
  connection: StreamState['status'];
  /** Why the stream has ended for good. */
  error?: Error;
}

/** However fast events come, the page is drawn at most this often. */
const DRAW_MS = 120;

function onVisibilityChange(listener: () => void): () => void {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

export const useIsVisible = (): boolean => useSyncExternalStore(onVisibilityChange, () => !document.hidden);

/** A hidden tab closes its stream and catches up later, since a browser allows only six connections to a server. */
export function useFollowing(team: string): Following {
  const client = useClient();
  const isVisible = useIsVisible();
  const [following, setFollowing] = useState<Following>(() => ({ log: new TeamLog(), connection: 'connecting' }));
  const { log } = following;

  useEffect(() => {
    if (!isVisible) return;
    const leaving = new AbortController();
    const { signal } = leaving;
    const draw = (change?: Partial<Following>): void => {
      if (!signal.aborted) setFollowing((before) => ({ ...before, ...change }));
    };
    async function follow(): Promise<void> {
      const onState = ({ status }: StreamState): void => draw({ connection: status });
      let isDrawDue = false;
      for await (const frame of client.stream(team, { after: log.seq, signal, onState })) {
        log.add(frame);
        if (isDrawDue) continue;
        isDrawDue = true;
        setTimeout(() => {
          isDrawDue = false;
          draw();
        }, DRAW_MS);
      }
    }
    follow().catch((thrown: unknown) => draw({ error: noteFailure(thrown) }));
    return () => leaving.abort();
  }, [client, team, log, isVisible]);
  return following;
}
