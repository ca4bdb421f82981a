// The fields that say where and how a team works, for any form that makes teams.
import { type ReactNode, type SyntheticEvent, useState } from 'react';
import type { CreateTeam, UpdateTeam } from '../../../client/index.ts';
import { isStricter } from '../../../schema/project/permission-mode.ts';
import { type Access, useAccess } from '../../data/access.tsx';
import { useCall } from '../../data/query.ts';
import { useClient } from '../../data/session.ts';
import { explainRefusal } from '../../data/words.ts';
import { isBeyond, readSettings, SETTING_GROUPS, type Setting, SettingsFields } from '../../team/settings-fields.tsx';
import { textOf } from '../../team/settings-text.ts';
import { textIn } from '../../ui/form.tsx';
import { Failure } from '../../ui/states.tsx';
import { TypeField } from '../../ui/type-field.tsx';
import { FILE, FileNotice, labelOf } from './file-notice.tsx';
import { fileSettingsOf } from './file-settings.ts';
import { type Place, RepositoryFields } from './repository-fields.tsx';

const USUAL: Setting[] = [
  'setup',
  'verify',
  'onRedBase',
  'pullRequest',
  'maxBudgetUsd',
  'deadline',
  'permissionMode',
  'protectedPaths',
];
const FURTHER = Object.values(SETTING_GROUPS)
  .flat()
  .filter((name) => name !== 'review' && !USUAL.includes(name));

function defaultsFor({ limits }: Access): UpdateTeam & Required<Pick<UpdateTeam, 'permissionMode'>> {
  return {
    onRedBase: 'stop',
    permissionMode: limits && isStricter(limits.permissionMode, 'acceptEdits') ? limits.permissionMode : 'acceptEdits',
    maxBudgetUsd: limits?.maxBudgetUsd ?? undefined,
  };
}

export interface TeamFields {
  /** The repository, and what its settings file gives. */
  repository: ReactNode;
  settings: ReactNode;
  /** The form as a request, with every setting spelled out. It throws when the person has something to see first. */
  read(fields: FormData): Promise<CreateTeam>;
}

/** `without` are the settings that this form does not offer. */
export function useTeamFields(without: Setting[] = [], { needsRepo = false } = {}): TeamFields {
  const [client, access] = [useClient(), useAccess()];
  const first: Place = { repo: access.repos?.length === 1 ? access.repos[0] : undefined };
  const [place, setPlace] = useState(first);
  const [agreed, setAgreed] = useState<string[]>([]);
  const [skipped, setSkipped] = useState<Place>();
  /** For each field that the person has typed in: its text, and the values that it was drawn from. */
  const [typed, setTyped] = useState<Partial<Record<Setting, { text: string; from: UpdateTeam }>>>({});
  const isWanted = place.repo !== undefined || access.repos === null;
  const { value: facts, error } = useCall('inspectRepository', { body: place }, { isWanted });

  const defaults = defaultsFor(access);
  const isTrusted = Boolean(typed.trustRepo?.text);
  const file = fileSettingsOf(place.repo ?? '', facts, {
    typed: Object.keys(typed),
    agreed,
    isTrusted,
    hasSecrets: Boolean(typed.env?.text || typed.setupEnv?.text),
    mode: defaults.permissionMode,
    limits: access.limits,
  });
  const shown = { ...defaults, ...file.taken };
  // As text, since a refusal would move the keyboard to its field while the person types in another.
  const problem = facts ? facts.problem : error && explainRefusal(error.message).text;
  const isSkipped = isSame(place, skipped);

  const noteTyping = (name: Setting, text: string): void =>
    setTyped({ ...typed, [name]: { text, from: typed[name]?.from ?? shown } });
  // A field is drawn afresh when the file gives it another value, until the person has typed in it.
  const fieldsFor = (names: Setting[]): ReactNode =>
    names
      .filter((name) => !without.includes(name) && !isBeyond(access, name))
      .map((name) => {
        const values = typed[name]?.from ?? shown;
        const onInput = ({ target }: SyntheticEvent): void => noteTyping(name, (target as HTMLInputElement).value);
        return (
          <div key={name} className="prefilled" onInput={onInput}>
            <SettingsFields key={textOf(values, name)} names={[name]} values={values} />
          </div>
        );
      });

  async function read(fields: FormData): Promise<CreateTeam> {
    const asked = { repo: textIn(fields, 'repo'), baseRef: textIn(fields, 'baseRef') };
    const isSeen = isSame(asked, place) && facts !== undefined;
    if (!isSame(asked, place)) setPlace(asked);
    if (!isSame(asked, skipped)) {
      const found = isSeen ? facts : await client.call('inspectRepository', { body: asked });
      if (found.problem) throw new Error(`Mend ${FILE}, or tick "Start without it".`);
      if (!isSeen && (found.settings || facts?.settings))
        throw new Error(`The form has just been filled from the repository. Look it over, and go on.`);
    }
    if (file.missing.length > 0) {
      throw new Error(
        `The work would not be checked as ${FILE} means it to be. Tick "Allow these", or fill in your own: ${file.missing.map(labelOf).join(', ')}.`,
      );
    }
    const { push, ...settings } = { ...shown, ...readSettings(fields, shown) };
    // A pull request implies a push, which the file's `false` must not forbid.
    return {
      ...settings,
      push: push || undefined,
      ...asked,
      leadType: textIn(fields, 'leadType'),
      useSettingsFile: false,
    };
  }

  const types = facts?.agentTypes ?? [];
  return {
    read,
    repository: (
      <>
        <div className="pair">
          <RepositoryFields first={first} needsRepo={needsRepo} onChoose={setPlace} />
        </div>
        {/* It keeps its line, or leaving the field would move a button from under the click. */}
        <small aria-live="polite">{place.repo && !facts && !error ? `Looking for ${FILE}…` : '\u00a0'}</small>
        {problem && (
          <div className="from-file">
            <Failure error={problem} />
            <label>
              <input
                type="checkbox"
                checked={isSkipped}
                onChange={({ target }) => setSkipped(target.checked ? place : undefined)}
              />
              {facts ? 'Start without it' : `Start without reading ${FILE}`}
            </label>
          </div>
        )}
        <FileNotice
          file={file}
          isSandboxed={facts?.isSandboxed ?? false}
          isTrusted={isTrusted}
          onAgree={(isAgreed) => setAgreed(isAgreed ? file.wanted : [])}
        />
      </>
    ),
    settings: (
      <>
        <div className="pair">
          {fieldsFor(USUAL)}
          <TypeField name="leadType" types={types} />
          <TypeField
            name="review"
            types={types}
            given={textOf(shown, 'review')}
            onChoose={(text) => noteTyping('review', text)}
          />
        </div>
        <details onInvalidCapture={({ currentTarget }) => currentTarget.toggleAttribute('open', true)}>
          <summary>More settings</summary>
          <div className="pair">{fieldsFor(FURTHER)}</div>
        </details>
      </>
    ),
  };
}

const isSame = (one: Place, other: Place | undefined): boolean =>
  other !== undefined && one.repo === other.repo && one.baseRef === other.baseRef;
