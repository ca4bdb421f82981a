import type { ReactNode } from 'react';
import type { CreateTeam, Team } from '../../client/index.ts';
import { useAction } from '../data/action.ts';
import { Link, navigate, teamPath } from '../router.tsx';
import { Field, Form, textIn } from '../ui/form.tsx';
import { Failure } from '../ui/states.tsx';

const MODES: Record<Team['permissionMode'], string> = {
  acceptEdits: 'Edit and run sandboxed commands freely',
  default: 'Ask before edits and commands',
  plan: 'Plan first, then ask me',
  dontAsk: 'Refuse whatever would ask',
  bypassPermissions: 'Allow everything',
};

const ON_RED_BASE: Record<Team['onRedBase'], string> = {
  stop: 'Stop before more is spent',
  land: 'Go on, and land work unverified',
};

const TEXT_FIELDS = [
  'prompt',
  'repo',
  'baseRef',
  'name',
  'setup',
  'verify',
  'onRedBase',
  'leadType',
  'review',
  'model',
  'permissionMode',
] as const;

function bodyOf(fields: FormData): CreateTeam {
  const budget = textIn(fields, 'maxBudgetUsd');
  const texts = Object.fromEntries(TEXT_FIELDS.map((name: keyof CreateTeam) => [name, textIn(fields, name)]));
  return { ...texts, maxBudgetUsd: budget ? Number(budget) : undefined };
}

const optionsOf = (meanings: Record<string, string>): ReactNode =>
  Object.entries(meanings).map(([value, meaning]) => (
    <option key={value} value={value}>
      {meaning}
    </option>
  ));

export function NewTeamPage(): ReactNode {
  const { call, isBusy, error } = useAction();
  const start = (fields: FormData): void =>
    call('createTeam', { body: bodyOf(fields) }, ({ name }) => navigate(teamPath(name)));
  return (
    <Form className="sheet" label="New team" onSubmit={start}>
      <title>New team · Muster</title>
      <h1>New team</h1>
      <Field label="Goal" hint="A lead takes it, and hands out the work.">
        <textarea name="prompt" rows={5} required placeholder="Add a --json flag to every command, with tests." />
      </Field>
      <div className="pair">
        <Field label="Repository" hint="A path on the server or a git URL. Blank starts an empty one.">
          <input name="repo" className="mono" spellCheck={false} />
        </Field>
        <Field label="Start from" hint="A branch, tag or commit. Blank is HEAD.">
          <input name="baseRef" className="mono" spellCheck={false} />
        </Field>
        <Field label="Setup command" hint="Prepares each worktree, such as npm ci.">
          <input name="setup" className="mono" spellCheck={false} />
        </Field>
        <Field label="Verify command" hint="Work lands only when it passes, such as npm test.">
          <input name="verify" className="mono" spellCheck={false} />
        </Field>
        <Field label="If verify fails at the start" hint="Go on when the goal is to mend the tests, or to write them.">
          <select name="onRedBase">{optionsOf(ON_RED_BASE)}</select>
        </Field>
        <Field
          label="Lead"
          hint="Blank is Muster's own. Or a type of your own, or another vendor's such as acp:claude."
        >
          <input name="leadType" spellCheck={false} />
        </Field>
        <Field label="Review" hint="Who reads each change before it lands: Review, a type of your own, or person.">
          <input name="review" spellCheck={false} />
        </Field>
        <Field label="Name" hint="The work lands on the branch muster/NAME.">
          <input name="name" pattern="[A-Za-z0-9_\-]{1,64}" title="Up to 64 letters, digits, - or _" />
        </Field>
        <Field label="Permissions">
          <select name="permissionMode">{optionsOf(MODES)}</select>
        </Field>
        <Field label="Model" hint="Blank is the server's default.">
          <input name="model" spellCheck={false} />
        </Field>
        <Field label="Budget in dollars" hint="The team waits for you once it is spent. Blank is no limit.">
          <input name="maxBudgetUsd" type="number" step="any" min={0} />
        </Field>
      </div>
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
