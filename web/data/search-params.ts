import { useSyncExternalStore } from 'react';

function subscribe(onChange: () => void): () => void {
  addEventListener('popstate', onChange);
  return () => removeEventListener('popstate', onChange);
}

/** The address's query. A change replaces the entry in the history, so that Back does not undo it letter by letter. */
export function useSearchParams(): [params: URLSearchParams, change: (values: Record<string, string>) => void] {
  const search = useSyncExternalStore(subscribe, () => location.search);
  const change = (values: Record<string, string>): void => {
    const url = new URL(location.href);
    for (const [name, value] of Object.entries(values)) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    history.replaceState(null, '', url);
    dispatchEvent(new PopStateEvent('popstate'));
  };
  return [new URLSearchParams(search), change];
}
