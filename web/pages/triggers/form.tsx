import { type ReactNode, useState } from 'react';
import type { Trigger } from '../../../client/index.ts';
import { useAction } from '../../data/action.ts';
import { useClient } from '../../data/session.ts';
import { navigate } from '../../router.tsx';
import type { Setting } from '../../team/settings-fields.tsx';
import { Field, textIn } from '../../ui/form.tsx';
import { useTeamFields } from '../new-team/team-fields.tsx';
import { FormPage, NameField, readTeamChanges, type StoredTeam, StoredTeamFields } from '../schedules/parts.tsx';

const LIST = '/triggers';
/** Its teams always push and open a pull request, and no one moment could be the deadline of all. */
const WITHOUT: Setting[] = ['deadline', 'pullRequest', 'push'];

function readBounds(fields: FormData): { label: string; maxTeams: number; maxDailyBudgetUsd?: number } {
  const daily = textIn(fields, 'maxDailyBudgetUsd');
  return {
    label: textIn(fields, 'label') ?? '',
    maxTeams: Number(fields.get('maxTeams')),
    maxDailyBudgetUsd: daily === undefined ? undefined : Number(daily),
  };
}

export function NewTrigger(): ReactNode {
  const [client, action, teamFields] = [useClient(), useAction(), useTeamFields(WITHOUT, { needsRepo: true })];
  const save = (fields: FormData): void =>
    action.run([...fields], async (idempotencyKey) => {
      const { repo, pullRequest, ...settings } = await teamFields.read(fields);
      if (repo === undefined) throw new Error('Fill in the repository whose issues it is to take.');
      const own = { prompt: textIn(fields, 'prompt'), name: textIn(fields, 'name') };
      const team = { ...settings, ...own, repo, pullRequest: pullRequest || true };
      await client.call('createTrigger', { body: { ...readBounds(fields), team }, idempotencyKey });
      navigate(LIST);
    });
  return (
    <FormPage title="New trigger" confirm="Add trigger" back={LIST} action={action} onSubmit={save}>
      <OwnFields />
      {teamFields.repository}
      {teamFields.settings}
    </FormPage>
  );
}

export function ChangeTrigger(props: { trigger: Trigger }): ReactNode {
  // What changes are measured against must not move while the person types.
  const [trigger] = useState(props.trigger);
  const action = useAction();
  const save = (fields: FormData): void => {
    const { maxDailyBudgetUsd = null, ...bounds } = readBounds(fields);
    const body = { ...bounds, maxDailyBudgetUsd, team: readTeamChanges(fields, trigger.team) };
    action.call('updateTrigger', { triggerId: trigger.id, body }, () => navigate(LIST));
  };
  return (
    <FormPage title={`Change trigger ${trigger.id}`} confirm="Save" back={LIST} action={action} onSubmit={save}>
      <OwnFields trigger={trigger} />
      <StoredTeamFields needsRepo team={trigger.team} without={WITHOUT} />
    </FormPage>
  );
}

function OwnFields({ trigger }: { trigger?: Trigger }): ReactNode {
  const team: StoredTeam = trigger?.team ?? {};
  return (
    <>
      <div className="pair">
        <Field label="Label" hint="Each open issue that a writer gives it starts one team.">
          <input name="label" required spellCheck={false} defaultValue={trigger?.label ?? 'muster'} />
        </Field>
        <NameField name={team.name} hint="The issue's number is added to it. Blank is “issue”." />
        <Field label="Teams at once" hint="Further issues wait their turn.">
          <input name="maxTeams" type="number" required min={1} defaultValue={trigger?.maxTeams ?? 5} />
        </Field>
        <Field label="Daily budget in dollars" hint="For all its teams, in any 24 hours. Blank is no limit.">
          <input
            name="maxDailyBudgetUsd"
            type="number"
            step="any"
            min={0.01}
            defaultValue={trigger?.maxDailyBudgetUsd ?? ''}
          />
        </Field>
      </div>
      <Field label="Instructions" hint="What each lead is told beside its issue, if anything.">
        <textarea name="prompt" rows={2} defaultValue={team.prompt} />
      </Field>
    </>
  );
}
