import { useSyncExternalStore } from 'react';

const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export type SetDraft<T> = (change: (draft: T) => T) => void;

/** What a person has typed and not sent. It lasts as long as the browser's tab, and so outlasts its view and a reload. */
export function useDraft<T>(name: readonly unknown[], blank: T): [draft: T, setDraft: SetDraft<T>] {
  const key = `muster.draft.${JSON.stringify(name)}`;
  const read = (stored: string | null): T => (stored === null ? blank : (JSON.parse(stored) as T));
  const setDraft: SetDraft<T> = (change) => {
    const changed = JSON.stringify(change(read(sessionStorage.getItem(key))));
    if (changed === JSON.stringify(blank)) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, changed);
    for (const listener of listeners) listener();
  };
  return [read(useSyncExternalStore(subscribe, () => sessionStorage.getItem(key))), setDraft];
}
