import { type ReactNode, useState } from 'react';
import type { TeamSchedule } from '../../../client/index.ts';
import { useAction } from '../../data/action.ts';
import { useClient } from '../../data/session.ts';
import { navigate } from '../../router.tsx';
import { Field, textIn } from '../../ui/form.tsx';
import { readWhen, WhenFields } from '../../ui/when-fields.tsx';
import { useTeamFields } from '../new-team/team-fields.tsx';
import { FormPage, NameField, readTeamChanges, type StoredTeam, StoredTeamFields } from './parts.tsx';

const LIST = '/schedules';

export function NewSchedule(): ReactNode {
  const [client, action, teamFields] = [useClient(), useAction(), useTeamFields(['deadline'])];
  const save = (fields: FormData): void =>
    action.run([...fields], async (idempotencyKey) => {
      const team = {
        ...(await teamFields.read(fields)),
        prompt: textIn(fields, 'prompt'),
        name: textIn(fields, 'name'),
      };
      await client.call('createTeamSchedule', { body: { ...readWhen(fields), team }, idempotencyKey });
      navigate(LIST);
    });
  return (
    <FormPage title="New schedule" confirm="Add schedule" back={LIST} action={action} onSubmit={save}>
      <OwnFields />
      {teamFields.repository}
      {teamFields.settings}
    </FormPage>
  );
}

export function ChangeSchedule(props: { schedule: TeamSchedule }): ReactNode {
  // What changes are measured against must not move while the person types.
  const [schedule] = useState(props.schedule);
  const action = useAction();
  const save = (fields: FormData): void => {
    const body = { ...readWhen(fields, schedule), team: readTeamChanges(fields, schedule.team) };
    action.call('updateTeamSchedule', { scheduleId: schedule.id, body }, () => navigate(LIST));
  };
  return (
    <FormPage title={`Change schedule ${schedule.id}`} confirm="Save" back={LIST} action={action} onSubmit={save}>
      <OwnFields schedule={schedule} />
      <StoredTeamFields team={schedule.team} without={schedule.team.deadline ? [] : ['deadline']} />
    </FormPage>
  );
}

function OwnFields({ schedule }: { schedule?: TeamSchedule }): ReactNode {
  const team: StoredTeam = schedule?.team ?? {};
  return (
    <>
      <Field label="Goal" hint="Each time, a new team starts on it from a fresh base.">
        <textarea
          name="prompt"
          rows={4}
          required={!schedule || 'prompt' in team}
          defaultValue={team.prompt}
          placeholder="Find one flaky test, and fix it."
        />
      </Field>
      <WhenFields schedule={schedule} />
      <div className="pair">
        <NameField name={team.name} hint="A schedule that repeats adds the date and time to it." />
      </div>
    </>
  );
}
