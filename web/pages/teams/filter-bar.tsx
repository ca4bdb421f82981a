import type { ReactNode } from 'react';
import type { TeamSummary } from '../../../client/index.ts';
import { STATES } from '../../../schema/teams/summary-text.ts';
import { type Filter, startersOf } from './filter.ts';

type Options = [value: string, label: string][];

const STATUSES = { completed: 'Completed', stalled: 'Stalled', failed: 'Failed', stopped: 'Stopped' };

const distinct = (options: Options): Options => [...new Map(options)].sort(([, a], [, b]) => a.localeCompare(b));

interface Props {
  teams: TeamSummary[];
  filter: Filter;
  onChange(change: Partial<Filter>): void;
}

export function FilterBar({ teams, filter, onChange }: Props): ReactNode {
  const select = (name: keyof Filter, label: string, blank: string, options: Options): ReactNode => {
    const value = filter[name];
    // An address may name something that no team has any more.
    const all: Options = !value || options.some(([key]) => key === value) ? options : [...options, [value, value]];
    return (
      <select aria-label={label} value={value} onChange={({ target }) => onChange({ [name]: target.value })}>
        <option value="">{blank}</option>
        {all.map(([key, text]) => (
          <option key={key} value={key}>
            {text}
          </option>
        ))}
      </select>
    );
  };
  const repos = teams.flatMap(({ repo }): Options => (repo ? [[repo, repo]] : []));
  const dismissed = teams.filter(({ dismissedAt }) => dismissedAt).length;
  return (
    <search className="team-filters">
      <input
        type="search"
        aria-label="Search teams"
        placeholder="Search by name, goal, repository or person"
        value={filter.q}
        onChange={({ target }) => onChange({ q: target.value })}
      />
      {select('state', 'State', 'Any state', Object.entries({ ...STATES, ...STATUSES }))}
      {select('repo', 'Repository', 'Any repository', distinct(repos))}
      {select('person', 'Started by', 'Started by anyone', distinct(teams.flatMap(startersOf)))}
      {select('dismissed', 'Dismissed', 'Hide dismissed', [
        ['only', `Only dismissed (${dismissed})`],
        ['too', 'Include dismissed'],
      ])}
    </search>
  );
}
