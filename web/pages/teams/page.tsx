import type { ReactNode } from 'react';
import type { TeamSummary } from '../../../client/index.ts';
import { counted } from '../../../schema/basics/text.ts';
import { rankOf, STATES } from '../../../schema/teams/summary-text.ts';
import { IfAllowed, useMay } from '../../data/access.tsx';
import { useNow } from '../../data/now.ts';
import { collect, type Query, useQuery } from '../../data/query.ts';
import { useSearchParams } from '../../data/search-params.ts';
import { useClient } from '../../data/session.ts';
import { dollars } from '../../format.ts';
import { Link } from '../../router.tsx';
import { useSome } from '../../ui/limits.tsx';
import { Panel } from '../../ui/panel.tsx';
import { EmptyPanel, Loaded } from '../../ui/states.tsx';
import { type Filter, filterIn, matching, NO_FILTER } from './filter.ts';
import { FilterBar } from './filter-bar.tsx';
import { TeamRow } from './row.tsx';

const POLL_MS = 3_000;
/** A long list is dearer to read, so it is read less often. */
const POLL_MS_FOR_EACH_TEAM = 10;

/** The newest first. */
function useTeams(): Query<TeamSummary[]> {
  const client = useClient();
  const load = async (signal: AbortSignal): Promise<TeamSummary[]> => {
    const teams = await collect(client.list('listTeamSummaries', { query: { limit: 1_000 }, signal }));
    // A row that moved to another group would lose the dialog that it has open.
    return (document.querySelector('dialog[open]') && query.value) || teams.reverse();
  };
  const everyMs = (teams: TeamSummary[] = []): number => Math.max(POLL_MS, teams.length * POLL_MS_FOR_EACH_TEAM);
  const query: Query<TeamSummary[]> = useQuery(['teams'], load, { everyMs });
  return query;
}

export function TeamsPage(): ReactNode {
  const query = useTeams();
  const teams = query.value ?? [];
  const urgent = teams.filter(({ state, dismissedAt }) => state === 'attention' && !dismissedAt).length;
  const spent = teams.reduce((sum, { costUsd }) => sum + costUsd, 0);
  const mayStart = useMay()('createTeam');
  return (
    <div className="stack">
      <title>{`${urgent > 0 ? `(${urgent}) ` : ''}Teams · Muster`}</title>
      <header className="heading">
        <h1>Teams</h1>
        {teams.length > 0 && (
          <span className="muted">
            {counted(teams.length, 'team')} · {dollars(spent)} spent
          </span>
        )}
        <IfAllowed to="createTeam">
          <Link to="/new" className="button primary end">
            New team
          </Link>
        </IfAllowed>
      </header>
      <Loaded query={query} what="the teams">
        {() =>
          teams.length > 0 ? (
            <FilteredTeams teams={teams} />
          ) : (
            <EmptyPanel title="No teams yet">
              {mayStart && (
                <>
                  <Link to="/new">Start one here</Link>, or with <code>muster run "your goal"</code> in a repository.
                </>
              )}
            </EmptyPanel>
          )
        }
      </Loaded>
    </div>
  );
}

function FilteredTeams({ teams }: { teams: TeamSummary[] }): ReactNode {
  const [params, change] = useSearchParams();
  const now = useNow(POLL_MS);
  const filter = filterIn(params);
  const found = matching(teams, filter).sort((a, b) => rankOf(a) - rankOf(b));
  const current = found.filter(({ dismissedAt }) => !dismissedAt);
  const hidden = filter.dismissed ? 0 : matching(teams, { ...filter, dismissed: 'only' }).length;
  const offer = (label: string, values: Partial<Filter>): ReactNode => (
    <button type="button" className="link" onClick={() => change(values)}>
      {label}
    </button>
  );
  const isFiltered = Object.values(filter).some(Boolean);
  return (
    <>
      <FilterBar teams={teams} filter={filter} onChange={change} />
      {Object.entries(STATES).map(([state, title]) => (
        <Group key={state} title={title} teams={current.filter((team) => team.state === state)} now={now} />
      ))}
      <Group title="Dismissed teams" teams={found.filter(({ dismissedAt }) => dismissedAt)} now={now} />
      {found.length === 0 && <EmptyPanel title={isFiltered ? 'No team matches' : 'Every team has been dismissed'} />}
      <div className="team-offers">
        {hidden > 0 && offer(`Show ${counted(hidden, 'dismissed team')}`, { dismissed: 'too' })}
        {isFiltered && offer('Clear the filters', NO_FILTER)}
      </div>
    </>
  );
}

function Group({ title, teams, now }: { title: string; teams: TeamSummary[]; now: number }): ReactNode {
  const [shown, more] = useSome(teams, 50);
  if (teams.length === 0) return null;
  return (
    <Panel title={title} aside={<span className="muted">{teams.length}</span>}>
      <ul className="team-rows">
        {shown.map((team) => (
          <TeamRow key={team.id} team={team} now={now} />
        ))}
      </ul>
      {more}
    </Panel>
  );
}
