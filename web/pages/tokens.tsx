import { type ReactNode, useState } from 'react';
import type { Request, ResponseOf } from '../../client/index.ts';
import { type UnattendedTeam, unattendedTeams } from '../../schema/api/unattended-teams.ts';
import { limitsInWords, reachInWords, SWITCH_NAMES, SWITCHES } from '../../schema/teams/person-text.ts';
import { useAction } from '../data/action.ts';
import { useList } from '../data/query.ts';
import { moment } from '../format.ts';
import { Link, teamPath } from '../router.tsx';
import { MODES } from '../team/settings-fields.tsx';
import { CopyButton } from '../ui/copy.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Field, textIn } from '../ui/form.tsx';
import { Panel } from '../ui/panel.tsx';
import { EmptyPanel, Failure, Loaded } from '../ui/states.tsx';

type Made = ResponseOf<'createToken'>;
type Token = Omit<Made, 'token'>;

const WIDEST_MODES = ['default', 'acceptEdits', 'bypassPermissions'] as const;

export function TokensPage(): ReactNode {
  const query = useList('listTokens', {});
  const [made, setMade] = useState<Made>();
  return (
    <div className="stack">
      <title>Tokens · Muster</title>
      <header className="heading">
        <h1>Tokens</h1>
        <div className="actions end">
          <DialogButton
            label="Token for a program"
            title="A token for a program"
            confirm="Make token"
            operation="createToken"
            request={(fields) => ({ body: { team: textIn(fields, 'team'), readOnly: fields.has('readOnly') } })}
            onAnswer={setMade}
          >
            <Field label="Team" hint="Left blank, the token reaches every team. It makes none.">
              <input name="team" />
            </Field>
            <Tick name="readOnly">It only reads</Tick>
          </DialogButton>
          <DialogButton
            label="Token for a colleague"
            title="A token for a colleague"
            confirm="Make token"
            className="primary"
            operation="createToken"
            request={personRequest}
            onAnswer={setMade}
          >
            <PersonFields />
          </DialogButton>
        </div>
      </header>
      {made && (
        <Panel title="New token">
          <div className="body stack">
            <p>
              This is {made.person ? `for ${made.person.name}, who can sign in with it here` : `token ${made.id}`}. It
              is not shown again.
            </p>
            <div className="copyable">
              <div className="code grow">{made.token}</div>
              <CopyButton text={made.token} label="Copy token" />
            </div>
          </div>
        </Panel>
      )}
      {query.value && <UnattendedTeams tokens={query.value} />}
      <Loaded query={query} what="the tokens">
        {(tokens) =>
          tokens.length === 0 ? (
            <EmptyPanel title="Only the admin has a token">
              With one of their own, a colleague starts teams on the repositories that you name.
            </EmptyPanel>
          ) : (
            <Panel title="In use">
              {tokens.map((token) => (
                <TokenRow key={token.id} token={token} onRevoked={() => token.id === made?.id && setMade(undefined)} />
              ))}
            </Panel>
          )
        }
      </Loaded>
    </div>
  );
}

function UnattendedTeams({ tokens }: { tokens: Token[] }): ReactNode {
  const { value = [], error } = useList('listTeamSummaries', {});
  const teams = unattendedTeams(value, tokens);
  if (teams.length === 0) return <Failure error={error ?? null} />;
  return (
    <Panel title="Teams whose person has no token">
      <p className="body">These can go on spending. Pause them, or make the person a new token.</p>
      {teams.map((team) => (
        <UnattendedRow key={team.id} team={team} />
      ))}
    </Panel>
  );
}

function UnattendedRow({ team: { name, status, createdBy, goal } }: { team: UnattendedTeam }): ReactNode {
  const { call, isBusy, error } = useAction();
  return (
    <article className="row token" aria-label={name}>
      <div>
        <Link to={teamPath(name)}>{name}</Link> <span className="muted">of {createdBy.name}</span>
        {goal && <p>{goal}</p>}
        <Failure error={error} />
      </div>
      {status === 'failed' ? (
        <Link to={teamPath(name)}>It has failed. Stop it on its page</Link>
      ) : (
        <button type="button" className="small" disabled={isBusy} onClick={() => call('pauseTeam', { team: name })}>
          Pause
        </button>
      )}
    </article>
  );
}

function TokenRow({ token, onRevoked }: { token: Token; onRevoked(): void }): ReactNode {
  const { id, person, limits, createdAt } = token;
  const name = person?.name ?? `Token ${id}`;
  return (
    <article className="row token" aria-label={name}>
      <div>
        <strong>{name}</strong> <span className="muted">{person?.email}</span>
        <p>Reaches {reachInWords(token)}.</p>
        {limits && <p className="muted">Their teams may {limitsInWords(limits).join('; ')}.</p>}
        <small>Made {moment(createdAt)}</small>
      </div>
      <DialogButton
        label="Revoke"
        title={`Revoke ${person ? `the token of ${name}` : `token ${id}`}?`}
        className="small"
        isDangerous
        operation="revokeToken"
        request={() => ({ tokenId: id })}
        onAnswer={onRevoked}
      >
        <p>
          It stops working at once.
          {person &&
            ' Unless they have another token, their schedules and triggers start no more teams, and this page then lists the teams that go on, for you to pause.'}
        </p>
      </DialogButton>
    </article>
  );
}

function PersonFields(): ReactNode {
  const workers = useList('listWorkers', {}).value ?? [];
  return (
    <>
      <div className="pair">
        <Field label="Name" hint="Their teams' commits carry it.">
          <input name="name" required />
        </Field>
        <Field label="Email" hint="A later token for it has the same teams.">
          <input name="email" type="email" required />
        </Field>
      </div>
      <Field label="Repositories" hint="One to a line: a path on the server, or a git URL.">
        <textarea name="repos" rows={2} required />
      </Field>
      <div className="pair">
        <Field label="Largest budget of a team ($)">
          <input name="budget" type="number" min="0.01" step="any" placeholder="No limit" />
        </Field>
        <Field label="Widest mode">
          <select name="mode" defaultValue="acceptEdits">
            {WIDEST_MODES.map((mode) => (
              <option key={mode} value={mode}>
                {MODES[mode]}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Hosts that they may allow" hint="One to a line.">
          <textarea name="hosts" rows={1} />
        </Field>
        <Field label="Rules that they may allow" hint="One to a line, such as Bash.">
          <textarea name="rules" rows={1} />
        </Field>
      </div>
      <fieldset className="ticks">
        <legend>Their teams may also</legend>
        {SWITCH_NAMES.map((name) => (
          <Tick key={name} name={name}>
            {SWITCHES[name]}
          </Tick>
        ))}
      </fieldset>
      {workers.some(({ sandbox }) => !sandbox) && (
        <p className="muted">A worker here has no sandbox, so without the last of these they can start no team.</p>
      )}
    </>
  );
}

function Tick({ name, children }: { name: string; children: ReactNode }): ReactNode {
  return (
    <label className="tick">
      <input type="checkbox" name={name} />
      {children}
    </label>
  );
}

function personRequest(fields: FormData): Request<'createToken'> {
  const lines = (name: string): string[] => textIn(fields, name)?.split(/\s*\n\s*/) ?? [];
  const budget = textIn(fields, 'budget');
  return {
    body: {
      person: { name: textIn(fields, 'name') ?? '', email: textIn(fields, 'email') ?? '' },
      repos: lines('repos'),
      limits: {
        maxBudgetUsd: budget ? Number(budget) : null,
        permissionMode: fields.get('mode') as (typeof WIDEST_MODES)[number],
        allowedHosts: lines('hosts'),
        allowedTools: lines('rules'),
        ...Object.fromEntries(SWITCH_NAMES.map((name) => [name, fields.has(name)])),
      },
    },
  };
}
