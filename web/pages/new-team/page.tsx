import { type ReactNode, useState } from 'react';
import { ApiError } from '../../../client/errors.ts';
import type { Team } from '../../../client/index.ts';
import { nameFromGoal, randomSuffix } from '../../../schema/teams/team-name.ts';
import { useAccess } from '../../data/access.tsx';
import { useAction } from '../../data/action.ts';
import { useClient } from '../../data/session.ts';
import { Link, navigate, teamPath } from '../../router.tsx';
import { Field, Form, textIn } from '../../ui/form.tsx';
import { Failure } from '../../ui/states.tsx';
import { useTeamFields } from './team-fields.tsx';

export function NewTeamPage(): ReactNode {
  const client = useClient();
  const { run, isBusy, error } = useAction();
  const team = useTeamFields();
  const [goal, setGoal] = useState('');
  const [issueText, setIssue] = useState('');
  const [typedName, setTypedName] = useState<string>();
  const [suffix] = useState(randomSuffix);
  const issue = issueText.trim() || undefined;
  const madeName = goal.trim() || issue ? nameFromGoal(goal, issue, suffix) : '';

  const start = (fields: FormData): void =>
    run([...fields], async (key) => {
      const body = { ...(await team.read(fields)), prompt: textIn(fields, 'prompt'), issue };
      const make = (name: string): Promise<Team> =>
        client.call('createTeam', { body: { ...body, name }, idempotencyKey: `${key}-${name}` });
      const made = await make(typedName || madeName).catch((failure: unknown) => {
        if (typedName || !(failure instanceof ApiError && failure.problem.code === 'name_taken')) throw failure;
        return make(nameFromGoal(goal, issue));
      });
      navigate(teamPath(made.name));
    });
  return (
    <Form className="sheet new-team" label="New team" onSubmit={start}>
      <title>New team · Muster</title>
      <h1>New team</h1>
      <Field label="Goal" hint={issue ? 'Anything to add to the issue.' : 'A lead takes it, and hands out the work.'}>
        <textarea
          name="prompt"
          rows={4}
          required={!issue}
          placeholder="Add a --json flag to every command, with tests."
          onChange={({ target }) => setGoal(target.value)}
        />
      </Field>
      <div className="pair">
        {useAccess().limits?.push !== false && (
          <Field label="Issue" hint="Its number or URL, to take the goal from it.">
            <input name="issue" spellCheck={false} onChange={({ target }) => setIssue(target.value)} />
          </Field>
        )}
        <Field label="Name" hint={`The work lands on the branch muster/${typedName || madeName || 'NAME'}.`}>
          <input
            name="name"
            value={typedName ?? madeName}
            placeholder={madeName || 'Made from the goal'}
            pattern="[A-Za-z0-9_\-]{1,64}"
            title="Up to 64 letters, digits, - or _"
            spellCheck={false}
            onChange={({ target }) => setTypedName(target.value)}
          />
        </Field>
      </div>
      {team.repository}
      {team.settings}
      <Failure error={error} />
      <div className="actions">
        <button type="submit" className="primary" disabled={isBusy}>
          {isBusy ? 'Starting…' : 'Start team'}
        </button>
        <Link to="/" className="button">
          Cancel
        </Link>
      </div>
    </Form>
  );
}
