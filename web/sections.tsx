import type { ReactNode } from 'react';
import type { Operation } from '../client/index.ts';
import { NewTeamPage } from './pages/new-team/page.tsx';
import { TeamsPage } from './pages/teams/page.tsx';
import { TokensPage } from './pages/tokens.tsx';
import { TriggersPage } from './pages/triggers/page.tsx';
import { TeamPage } from './team/page.tsx';
import { onDemand } from './ui/on-demand.tsx';
import { Loading } from './ui/states.tsx';

const SchedulesPage = onDemand(
  async () => (await import('./pages/schedules/page.tsx')).SchedulesPage,
  <Loading what="Loading schedules" />,
);

export interface Section {
  /** The first segment of its path. The server lists the same ones, in server/routes/dashboard.ts. */
  name: string;
  /** One with a title is in the menu. */
  title?: string;
  /** It is offered only to a token that may call this. */
  needs: Operation;
  Page(props: { path: string[] }): ReactNode;
}

function Teams({ path: [team, view, item] }: { path: string[] }): ReactNode {
  return team ? <TeamPage name={team} view={view} item={item} /> : <TeamsPage />;
}

export const SECTIONS: Section[] = [
  { name: 'teams', title: 'Teams', needs: 'listTeams', Page: Teams },
  { name: 'schedules', title: 'Schedules', needs: 'listTeamSchedules', Page: SchedulesPage },
  { name: 'triggers', title: 'Triggers', needs: 'listTriggers', Page: TriggersPage },
  { name: 'tokens', title: 'Tokens', needs: 'listTokens', Page: TokensPage },
  { name: 'new', needs: 'createTeam', Page: NewTeamPage },
];
