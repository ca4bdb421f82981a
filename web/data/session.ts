import { createContext, use, useSyncExternalStore } from 'react';
import { ApiError, Client } from '../../client/index.ts';
import { redeemSignInCode } from '../../client/sign-in.ts';

export type Session =
  { status: 'redeeming' } | { status: 'out'; reason?: string } | { status: 'in'; id: number; client: Client };

const KEY = 'muster.token';
const listeners = new Set<() => void>();
let session: Session = { status: 'out' };
let signIns = 0;

const clientWith = (token: string): Client => new Client({ url: location.origin, token });

function become(next: Session): void {
  session = next;
  for (const listener of listeners) listener();
}

function restore(reason?: string): void {
  const token = localStorage.getItem(KEY);
  become(token ? { status: 'in', id: ++signIns, client: clientWith(token) } : { status: 'out', reason });
}

/** Throws when the server refuses the token. */
export async function signIn(token: string): Promise<void> {
  await clientWith(token).call('listTeams', { query: { limit: 1 } });
  localStorage.setItem(KEY, token);
  restore();
}

export function signOut(reason?: string): void {
  localStorage.removeItem(KEY);
  restore(reason);
}

/** Every failed request passes through here, so that a token that has stopped working leads back to the sign-in. */
export function noteFailure(thrown: unknown): Error {
  const isRefused = thrown instanceof ApiError && thrown.problem.status === 401;
  if (isRefused && session.status === 'in') signOut(thrown.message);
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/** A sign-in link's code is in the fragment, which a browser sends to no server. */
function followSignInLink(): void {
  const code = /^#code=([\w-]+)$/.exec(location.hash)?.[1];
  if (code === undefined) return;
  history.replaceState(null, '', location.pathname);
  become({ status: 'redeeming' });
  redeemSignInCode(location.origin, code)
    .then(signIn)
    .catch((error: Error) => restore(error.message));
}

export function watchSession(): void {
  restore();
  followSignInLink();
  addEventListener('hashchange', followSignInLink);
  addEventListener('storage', ({ key }) => (key === KEY || key === null) && restore());
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useSession = (): Session => useSyncExternalStore(subscribe, () => session);

export const ClientContext = createContext(new Client({ url: location.origin }));
export const useClient = (): Client => use(ClientContext);
