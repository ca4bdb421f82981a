import type { TeamSummary } from '../../../client/index.ts';

/** Under their names in the address. A blank one lets every team pass, except that `dismissed` then hides those. */
export const NO_FILTER = { q: '', state: '', repo: '', person: '', dismissed: '' };
export type Filter = typeof NO_FILTER;

export const filterIn = (params: URLSearchParams): Filter =>
  Object.fromEntries(Object.keys(NO_FILTER).map((name) => [name, params.get(name) ?? ''])) as Filter;

const ADMIN = 'admin';

/** What the `person` filter knows a team by, and what each is called. */
export function startersOf({ createdBy, origin }: TeamSummary): [key: string, label: string][] {
  const person: [string, string][] = createdBy ? [[createdBy.email.toLowerCase(), createdBy.name]] : [];
  if (origin) return [...person, [`${origin.kind}-${origin.id}`, `${origin.kind} ${origin.id}`]];
  return createdBy ? person : [[ADMIN, 'the admin']];
}

/** Without case or accents. */
const folded = (text: string): string => text.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();

function searchedText(team: TeamSummary): string {
  const numbers = [team.issue, team.pullRequest?.number].map((number) => number && `#${number}`);
  return folded([team.name, team.goal, team.repo, ...startersOf(team).flat(), ...numbers].join('\n'));
}

/** Every word of the search has to be somewhere in a team. */
export function matching(teams: TeamSummary[], { q, state, repo, person, dismissed }: Filter): TeamSummary[] {
  const words = folded(q).split(/\s+/).filter(Boolean);
  return teams.filter((team) => {
    if (dismissed !== 'too' && (team.dismissedAt !== null) !== (dismissed === 'only')) return false;
    if (state && state !== team.state && state !== team.status) return false;
    if (repo && repo !== team.repo) return false;
    if (person && !startersOf(team).some(([key]) => key === person)) return false;
    const text = words.length > 0 ? searchedText(team) : '';
    return words.every((word) => text.includes(word));
  });
}
