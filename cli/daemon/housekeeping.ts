import { tidyHubs } from '../../server/repos/hubs.ts';
import type { Store } from '../../store/store.ts';
import { repeat } from '../../store/upkeep/repeat.ts';
import { tidyMirrors } from '../../workers/worktrees/mirrors.ts';
import type { Layout } from '../../workspace/layout.ts';

const EVERY_MS = 300_000;

/** Tidies the repositories in a daemon's data directory from now on, and returns the function that stops that. */
export function startHousekeeping(store: Store, layout: Layout, isServer: boolean): () => Promise<void> {
  const stopping = new AbortController();
  const { signal } = stopping;
  const work = (): Promise<void> => (isServer ? tidyHubs : tidyMirrors)({ store, layout }, signal);
  const working = repeat({ name: 'tidying repositories', everyMs: EVERY_MS, work }, signal, store.log);
  return () => {
    stopping.abort();
    return working;
  };
}
