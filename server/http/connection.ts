import type { Writable } from 'node:stream';

/** Aborts once a response or a socket has closed. */
export function closeOf(connection: Writable): AbortSignal {
  const closed = new AbortController();
  if (connection.destroyed) closed.abort();
  connection.once('close', () => closed.abort());
  return closed.signal;
}
