import { type ReactNode, useEffect, useRef, useState } from 'react';
import type { Team } from '../../../client/index.ts';
import type { UpdateTeam } from '../../../schema/teams/team-settings.ts';
import { useAccess } from '../../data/access.tsx';
import type { Action } from '../../data/action.ts';
import { useList } from '../../data/query.ts';
import { useClient } from '../../data/session.ts';
import { LABELS } from '../../data/words.ts';
import { FormDialog } from '../../ui/dialog.tsx';
import { Failure } from '../../ui/states.tsx';
import { useTeam } from '../scope.tsx';
import { isBeyond, readSettings, SETTING_GROUPS, type Setting, SettingsFields } from '../settings-fields.tsx';
import { changedIn, SETTINGS, settingsOf, textOf, typedIn } from '../settings-text.ts';

interface Editing {
  /** The settings when the form was opened. The team's may change under it, and what was typed stays. */
  shown: UpdateTeam;
  /** Sends what the person changed, with `more` beneath it. */
  save(fields: FormData, more?: UpdateTeam): Promise<void>;
}

export function useEditing(team: Team): Editing {
  const client = useClient();
  const [shown] = useState(() => settingsOf(team));
  const known = useRef(shown);
  const save: Editing['save'] = async (fields, more) => {
    const changed = changedIn(fields, shown);
    if (changed.length === 0 && !more) return;
    const [before, now] = [known.current, settingsOf(await client.call('getTeam', { team: team.name }))];
    known.current = now;
    const clashes = changed.filter(
      (name) => ![textOf(before, name), typedIn(fields, name)].includes(textOf(now, name)),
    );
    if (clashes.length > 0) {
      const news = clashes.map((name) => `“${LABELS[name]}” to ${textOf(now, name) || 'blank'}`);
      throw new Error(`Meanwhile, someone else has changed ${news.join(', and ')}. Save again to replace that.`);
    }
    // The pull request is one setting in two fields, and the one that was left alone follows the team.
    const untouched = SETTINGS.filter((name) => fields.has(name) && !changed.includes(name));
    for (const name of untouched) fields.set(name, textOf(now, name));
    const body = { ...more, ...readSettings(fields, now) };
    await client.call('updateTeam', { team: team.name, body });
  };
  return { shown, save };
}

export function SettingsDialog({ field, onClose }: { field?: Setting; onClose(): void }): ReactNode {
  const { team } = useTeam();
  const { shown, save } = useEditing(team);
  const types = useList('listAgentTypes', { team: team.name });
  const body = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (field) body.current?.querySelector<HTMLElement>(`[name="${field}"]`)?.focus();
  }, [field]);
  const submit = (fields: FormData, action: Action): void => action.run([...fields], () => save(fields).then(onClose));
  const access = useAccess();
  const groups = Object.entries(SETTING_GROUPS).filter(
    ([, names]) =>
      (team.repo !== null || !names.includes('push')) && !names.every((name) => isBeyond(access, name, shown)),
  );
  return (
    <FormDialog title={`Settings of ${team.name}`} confirm="Save" onSubmit={submit} onClose={onClose}>
      <div ref={body} className="settings">
        {team.status === 'stopped' && (
          <p className="muted">The team has stopped, so nothing runs or is checked again.</p>
        )}
        <Failure error={types.error && `Could not list the agent types that can review. ${types.error.message}`} />
        {groups.map(([title, names]) => (
          <fieldset key={title}>
            <legend>{title}</legend>
            <div className="pair">
              <SettingsFields names={names} values={shown} types={types.value} />
            </div>
          </fieldset>
        ))}
      </div>
    </FormDialog>
  );
}
