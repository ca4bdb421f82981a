// What the pages of schedules and of triggers share.
import { type ReactNode, useState } from 'react';
import type { CreateTeam, UpdateTeam } from '../../../client/index.ts';
import type { Incident, TeamChanges } from '../../../schema/teams/schedule.ts';
import { useAccess } from '../../data/access.tsx';
import type { Action } from '../../data/action.ts';
import { useCall } from '../../data/query.ts';
import { explainRefusal } from '../../data/words.ts';
import { moment } from '../../format.ts';
import { Link } from '../../router.tsx';
import { isBeyond, readSettings, SETTING_GROUPS, type Setting, SettingsFields } from '../../team/settings-fields.tsx';
import { HIDDEN } from '../../team/settings-text.ts';
import { Field, Form, textIn } from '../../ui/form.tsx';
import { Failure } from '../../ui/states.tsx';
import { TypeField } from '../../ui/type-field.tsx';
import { type Place, RepositoryFields } from '../new-team/repository-fields.tsx';

/** No event announces a change to either. */
export const FRESHNESS = { everyMs: 5_000 };

/** The `team` of a schedule or a trigger, as it is read back. */
export type StoredTeam = CreateTeam & { envNames?: string[]; setupEnvNames?: string[] };

export function LastError({ error }: { error: Incident | null }): ReactNode {
  return error && <p className="notice bad">{`Failed at ${moment(error.at)}: ${explainRefusal(error.reason).text}`}</p>;
}

export function AllTeamsLink({ kind, id }: { kind: 'schedule' | 'trigger'; id: string }): ReactNode {
  return <Link to={`/?person=${kind}-${id}&dismissed=too`}>See all</Link>;
}

interface SheetProps {
  title: string;
  confirm: string;
  /** The page that Cancel leads to. */
  back: string;
  action: Action;
  onSubmit(fields: FormData): void;
  children: ReactNode;
}

export function FormPage({ title, confirm, back, action, onSubmit, children }: SheetProps): ReactNode {
  return (
    <Form className="sheet new-team" label={title} onSubmit={onSubmit}>
      <title>{`${title} · Muster`}</title>
      <h1>{title}</h1>
      {children}
      <Failure error={action.error} />
      <div className="actions">
        <button type="submit" className="primary" disabled={action.isBusy}>
          {confirm}
        </button>
        <Link to={back} className="button">
          Cancel
        </Link>
      </div>
    </Form>
  );
}

export function NameField({ hint, name }: { hint: string; name?: string }): ReactNode {
  return (
    <Field label="Name of its teams" hint={hint}>
      <input
        name="name"
        defaultValue={name}
        pattern="[A-Za-z0-9_\-]{1,64}"
        title="Up to 64 letters, digits, - or _"
        spellCheck={false}
      />
    </Field>
  );
}

const hidden = (names: string[] = []): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, HIDDEN]));

/** A choice has no blank, so one that was never made shows what the server then does. */
const shownOf = (team: StoredTeam): UpdateTeam => ({
  onRedBase: 'land',
  permissionMode: 'acceptEdits',
  ...team,
  env: hidden(team.envNames),
  setupEnv: hidden(team.setupEnvNames),
});

interface StoredTeamProps {
  team: StoredTeam;
  without: Setting[];
  needsRepo?: boolean;
}

export function StoredTeamFields({ team, without, needsRepo = false }: StoredTeamProps): ReactNode {
  const access = useAccess();
  const isOffered = (name: Setting): boolean => !without.includes(name) && !isBeyond(access, name, team);
  const first: Place = { repo: team.repo, baseRef: team.baseRef };
  const [place, setPlace] = useState(first);
  const { value: facts, error } = useCall('inspectRepository', { body: place });
  // A stored URL is shown without its password, and may not open. The types that need no repository still do.
  const general = useCall('inspectRepository', { body: {} }, { isWanted: error !== undefined }).value;
  const types = (facts ?? general)?.agentTypes ?? [];
  return (
    <>
      <div className="pair">
        <RepositoryFields first={first} needsRepo={needsRepo} onChoose={setPlace} />
        <TypeField name="leadType" types={types} given={team.leadType} />
      </div>
      <Failure error={error && `Could not list its agent types. ${explainRefusal(error.message).text}`} />
      {Object.entries(SETTING_GROUPS).map(
        ([group, names], position) =>
          names.some(isOffered) && (
            <details
              key={group}
              open={position === 0}
              onInvalidCapture={({ currentTarget }) => currentTarget.toggleAttribute('open', true)}
            >
              <summary>{group}</summary>
              <div className="pair">
                <SettingsFields names={names.filter(isOffered)} values={shownOf(team)} types={types} />
              </div>
            </details>
          ),
      )}
    </>
  );
}

const TEXTS = ['prompt', 'name', 'repo', 'baseRef', 'leadType'] as const;

/** Only what the person has changed, so that secrets stay, and so does what someone else has changed meanwhile. */
export function readTeamChanges(fields: FormData, team: StoredTeam): TeamChanges | undefined {
  const typed = (name: string): string | undefined => textIn(fields, name)?.replaceAll('\r\n', '\n');
  const texts = TEXTS.filter((name) => typed(name) !== team[name]?.replaceAll('\r\n', '\n').trim());
  const changes = {
    ...Object.fromEntries(texts.map((name) => [name, typed(name) ?? null])),
    ...readSettings(fields, shownOf(team)),
  };
  return Object.keys(changes).length > 0 ? changes : undefined;
}
