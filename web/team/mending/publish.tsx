import type { ReactNode } from 'react';
import type { Team } from '../../../client/index.ts';
import { useMay } from '../../data/access.tsx';
import type { Action } from '../../data/action.ts';
import { useClient } from '../../data/session.ts';
import { LABELS } from '../../data/words.ts';
import { FormDialog } from '../../ui/dialog.tsx';
import { useTeam } from '../scope.tsx';
import { SETTING_GROUPS, SettingsFields } from '../settings-fields.tsx';
import { typedIn } from '../settings-text.ts';
import { useEditing } from './settings.tsx';

export const isUnverified = ({ verify, verified, head, base }: Team): boolean =>
  verify !== null && !verified && head !== base;

/** `onAsked` gets the number of the last event before the outcome. */
export function PublishDialog({ onAsked, onClose }: { onAsked(seq: number): void; onClose(): void }): ReactNode {
  const { team } = useTeam();
  const client = useClient();
  const mayEdit = useMay()('updateTeam');
  const { shown, save } = useEditing(team);
  const ended = team.pullRequest?.state === 'open' ? null : team.pullRequest;
  const submit = (fields: FormData, action: Action): void =>
    action.run([...fields], async (idempotencyKey) => {
      const wantsAnother = fields.has('another');
      if (wantsAnother && !typedIn(fields, 'pullRequest'))
        throw new Error(`“${LABELS.pullRequest}” says to open none. Choose which kind to open.`);
      // Asking for a pull request again is what opens a new one.
      await save(fields, wantsAnother ? { pullRequest: shown.pullRequest } : undefined);
      onAsked((await client.call('publishTeam', { team: team.name, idempotencyKey })).lastSeq);
      onClose();
    });
  return (
    <FormDialog title={`Publish ${team.branch}`} confirm="Publish" onSubmit={submit} onClose={onClose}>
      <p>The branch, its copy on the remote and its pull request are brought up to date. No agent is woken.</p>
      {isUnverified(team) && <p className="notice attention">Work is not pushed until verify has passed on it.</p>}
      {mayEdit && <SettingsFields names={SETTING_GROUPS.Publishing ?? []} values={shown} />}
      {mayEdit && ended && (
        <label className="actions">
          <input type="checkbox" name="another" />
          Open a new pull request, since #{ended.number} is {ended.state}
        </label>
      )}
    </FormDialog>
  );
}
