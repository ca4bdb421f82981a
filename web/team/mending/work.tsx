// The dialogs that set a team going again.

import type { ReactNode } from 'react';
import type { Action } from '../../data/action.ts';
import { useFollowUp } from '../../data/follow-up.ts';
import { useCall } from '../../data/query.ts';
import { usualAssignee } from '../../data/task-acts.ts';
import { FormDialog } from '../../ui/dialog.tsx';
import { Field, textIn } from '../../ui/form.tsx';
import { Failure } from '../../ui/states.tsx';
import { useTeam } from '../scope.tsx';

export function WorkDialog({ onClose }: { onClose(): void }): ReactNode {
  const scope = useTeam();
  const { hint, send } = useFollowUp(scope);
  const submit = (fields: FormData, action: Action): void => send(action, textIn(fields, 'work') ?? '', onClose);
  return (
    <FormDialog title={`Give work to ${scope.team.name}`} confirm="Send" onSubmit={submit} onClose={onClose}>
      <Field label="What to do" hint={hint}>
        <textarea name="work" rows={5} required />
      </Field>
    </FormDialog>
  );
}

export function AgentDialog({ onClose }: { onClose(): void }): ReactNode {
  const { team, log } = useTeam();
  const usual = usualAssignee(log).agentType ?? '';
  const { value, error } = useCall('listAgentTypes', { team: team.name });
  const types = value?.data.filter(({ readOnly }) => !readOnly) ?? [];
  const submit = (fields: FormData, { call }: Action): void =>
    call(
      'createAgent',
      { team: team.name, body: { name: textIn(fields, 'name'), type: textIn(fields, 'type') } },
      onClose,
    );
  return (
    <FormDialog title="Add an agent" confirm="Add" onSubmit={submit} onClose={onClose}>
      <p>It is offered the tasks that are ready and have no owner.</p>
      <Field label="Name">
        <input name="name" required spellCheck={false} />
      </Field>
      <Field label="Agent type">
        <select name="type">
          {[...new Set([usual, ...types.map(({ name }) => name)])].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </Field>
      <Failure error={error && `Could not load the agent types. ${error.message}`} />
    </FormDialog>
  );
}
