// For signals that live as long as the process. `AbortSignal.any` leaves a trace of each result on its sources, and keeps
// a result whole for as long as it has a listener.

import { once } from 'node:events';

/** Gives `work` a signal that aborts with the first of `sources`, until the work is over. */
export async function withAnySignal<T>(sources: AbortSignal[], work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const linked = new AbortController();
  const unlink = link(linked, sources);
  try {
    return await work(linked.signal);
  } finally {
    unlink();
  }
}

/** Has `controller` abort with the first of `sources`. Its owner must abort it in the end, which lets go of them. */
export function abortWithAny(controller: AbortController, sources: AbortSignal[]): AbortSignal {
  const unlink = link(controller, sources);
  if (controller.signal.aborted) unlink();
  else controller.signal.addEventListener('abort', unlink);
  return controller.signal;
}

function link(controller: AbortController, sources: AbortSignal[]): () => void {
  const follow = (): void => {
    const aborted = sources.find((source) => source.aborted);
    if (aborted) controller.abort(aborted.reason);
  };
  follow();
  for (const source of sources) source.addEventListener('abort', follow);
  return () => {
    for (const source of sources) source.removeEventListener('abort', follow);
  };
}

/** Stops waiting for `work` when `signal` aborts. The work itself may go on. */
export async function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal | null): Promise<T> {
  if (!signal) return work;
  const over = new AbortController();
  const abort = signal.aborted ? Promise.resolve() : once(signal, 'abort', { signal: over.signal });
  const aborted = abort.then(() => Promise.reject(signal.reason));
  return Promise.race([work, aborted]).finally(() => over.abort());
}
