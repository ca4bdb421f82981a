import { type FocusEvent, type KeyboardEvent, type ReactNode, useId, useState } from 'react';
import { useAccess } from '../../data/access.tsx';
import { useList } from '../../data/query.ts';
import { Field } from '../../ui/form.tsx';
import { LongName, repoName } from '../../ui/long-name.tsx';

export interface Place {
  repo?: string;
  baseRef?: string;
}

const MOST = { listed: 50, buttons: 3 };

/** The most recently used first. A person gets those of their token, and no others. */
function useSuggestions(): string[] {
  const { repos } = useAccess();
  const teams = useList('listTeamSummaries', { query: { limit: 1_000 } }).value ?? [];
  const recent = teams.flatMap(({ repo }) => repo ?? []).reverse();
  const all = repos ? [...recent.filter((repo) => repos.includes(repo)), ...repos] : recent;
  return [...new Set(all)].slice(0, repos ? undefined : MOST.listed);
}

interface RepositoryFieldsProps {
  first: Place;
  needsRepo: boolean;
  /** Called when a field is left, since half of a URL may be another host's. */
  onChoose(place: Place): void;
}

export function RepositoryFields({ first, needsRepo, onChoose }: RepositoryFieldsProps): ReactNode {
  const [{ repo, baseRef }, setText] = useState({ repo: first.repo ?? '', baseRef: first.baseRef ?? '' });
  const suggestions = useSuggestions();
  const isPerson = useAccess().repos !== null;
  const listId = useId();
  const choose = (chosen = repo): void => {
    setText({ repo: chosen, baseRef });
    onChoose({ repo: chosen.trim() || undefined, baseRef: baseRef.trim() || undefined });
  };
  // Enter would start the team before its settings had been seen.
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    choose();
  };
  // What is found moves the form's button, and the click on it would miss. Submitting reads the repository itself.
  const onBlur = ({ relatedTarget }: FocusEvent): void => {
    if (!relatedTarget?.matches('[type=submit]')) choose();
  };
  const shared = { className: 'mono', spellCheck: false, onKeyDown, onBlur };
  const others = suggestions.filter((one) => one !== repo).slice(0, MOST.buttons);
  return (
    <>
      <div>
        <Field
          label="Repository"
          hint={
            isPerson
              ? 'One that your token reaches.'
              : `A path on the server or a git URL.${needsRepo ? '' : ' Blank starts an empty one.'}`
          }
        >
          <input
            name="repo"
            list={listId}
            value={repo}
            required={isPerson || needsRepo}
            autoComplete="off"
            onChange={({ target }) => setText({ repo: target.value, baseRef })}
            {...shared}
          />
        </Field>
        <datalist id={listId}>
          {suggestions.map((one) => (
            <option key={one} value={one} />
          ))}
        </datalist>
        {others.length > 0 && (
          <div className="suggestions">
            <small>{isPerson ? 'Yours:' : 'Recent:'}</small>
            {others.map((one) => (
              <button key={one} type="button" className="small" title={one} onClick={() => choose(one)}>
                <LongName name={repoName(one)} />
              </button>
            ))}
          </div>
        )}
      </div>
      <Field label="Start from" hint="A branch, tag or commit. Blank is HEAD.">
        <input
          name="baseRef"
          value={baseRef}
          onChange={({ target }) => setText({ repo, baseRef: target.value })}
          {...shared}
        />
      </Field>
    </>
  );
}
