// Buttons that the header, the notices and the warnings share. Each is left out where it would be refused.
import type { ReactNode } from 'react';
import { useAccess } from '../../data/access.tsx';
import { useFollowUp } from '../../data/follow-up.ts';
import { takesChanges } from '../../data/task-acts.ts';
import { fieldsNamedIn, LABELS } from '../../data/words.ts';
import { useTeam } from '../scope.tsx';
import { isBeyond } from '../settings-fields.tsx';
import { SETTINGS, type Setting } from '../settings-text.ts';
import { ControlButton } from './controls.tsx';

export const isSetting = (name: string): name is Setting => (SETTINGS as string[]).includes(name);

export function ChangeButton({ field, label }: { field: Setting; label?: string }): ReactNode {
  if (isBeyond(useAccess(), field)) return null;
  return (
    <ControlButton needs="updateTeam" onPress={({ open }) => open({ kind: 'settings', field })}>
      {label ?? `Change “${LABELS[field]}”`}
    </ControlButton>
  );
}

/** For each setting that a text in the page's words names. */
export function ChangeButtons({ text }: { text: string }): ReactNode {
  return fieldsNamedIn(text).map((field) => isSetting(field) && <ChangeButton key={field} field={field} />);
}

export function SyncButton({ label = 'Sync' }: { label?: string }): ReactNode {
  const { team } = useTeam();
  if (team.repo === null || !takesChanges(team)) return null;
  return (
    <ControlButton needs="syncTeam" onPress={({ sync }) => sync()}>
      {label}
    </ControlButton>
  );
}

export function PublishButton({ label = 'Publish' }: { label?: string }): ReactNode {
  if (useTeam().team.repo === null) return null;
  return (
    <ControlButton needs="publishTeam" onPress={({ open }) => open({ kind: 'publish' })}>
      {label}
    </ControlButton>
  );
}

export function WorkButton({ label = 'Give work' }: { label?: string }): ReactNode {
  if (!useFollowUp(useTeam()).isPossible) return null;
  return (
    <ControlButton needs="getTeam" onPress={({ open }) => open({ kind: 'work' })}>
      {label}
    </ControlButton>
  );
}
