// What the header's buttons set off. A notice goes when the team moves on, so no dialog or answer is kept in one.
import { createContext, type ReactNode, use } from 'react';
import type { Operation } from '../../../client/index.ts';
import { useMay } from '../../data/access.tsx';
import type { Action } from '../../data/action.ts';
import type { Setting } from '../settings-fields.tsx';

export type Dialog = { kind: 'settings'; field?: Setting } | { kind: 'work' | 'publish' | 'agent' };

export interface Controls {
  action: Action;
  open(dialog: Dialog): void;
  sync(): void;
}

export const ControlsContext = createContext<Controls | null>(null);

export function useControls(): Controls {
  const controls = use(ControlsContext);
  if (!controls) throw new Error("This belongs in a team's header.");
  return controls;
}

interface ButtonProps {
  /** The route that it leads to. A token that may not call it is offered no button. */
  needs: Operation;
  className?: string;
  onPress(controls: Controls): void;
  children: ReactNode;
}

export function ControlButton({ needs, className, onPress, children }: ButtonProps): ReactNode {
  const controls = useControls();
  if (!useMay()(needs)) return null;
  return (
    <button type="button" className={className} disabled={controls.action.isBusy} onClick={() => onPress(controls)}>
      {children}
    </button>
  );
}
