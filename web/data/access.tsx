import { createContext, type ReactNode, use } from 'react';
import type { Operation, ResponseOf } from '../../client/index.ts';

export type Access = ResponseOf<'getAccess'>;

export const AccessContext = createContext<Access | null>(null);

/** Whom the token stands for. */
export function useAccess(): Access {
  const access = use(AccessContext);
  if (!access) throw new Error('This belongs on a page that needs a token.');
  return access;
}

/** Whether the token may call a route. A control for one that it may not is left out. */
export function useMay(): (operation: Operation) => boolean {
  const { operations } = useAccess();
  return (operation) => operations.includes(operation);
}

export function IfAllowed({ to, children }: { to: Operation; children: ReactNode }): ReactNode {
  return useMay()(to) && children;
}
