import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react';
import { ApiError } from '../../client/index.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { useFollowing, useIsVisible } from '../data/follow.ts';
import { USER } from '../data/members.ts';
import { collect, useQuery } from '../data/query.ts';
import { useRuns } from '../data/runs.ts';
import { useClient } from '../data/session.ts';
import type { TeamLog } from '../data/team-log.ts';
import { Link, navigate, teamPath } from '../router.tsx';
import { Boundary, Empty, Failure, Loading } from '../ui/states.tsx';
import { AgentsView } from './agents.tsx';
import { ApprovalsView } from './approvals.tsx';
import { DiffView } from './diff.tsx';
import { TeamHeader } from './header.tsx';
import { MailView } from './mail.tsx';
import { MergesView } from './merges.tsx';
import { Overview } from './overview.tsx';
import { ReportView } from './report.tsx';
import { TeamContext, useTeam } from './scope.tsx';
import { TasksView } from './tasks.tsx';
import { TimelineView } from './timeline.tsx';
import { UsageView } from './usage.tsx';

interface Tab {
  path: string;
  title: string;
  View(props: { item?: string }): ReactNode;
  count?(log: TeamLog): number;
}

const TABS: Tab[] = [
  { path: '', title: 'Overview', View: Overview },
  { path: 'agents', title: 'Agents', View: AgentsView },
  { path: 'timeline', title: 'Timeline', View: TimelineView },
  { path: 'tasks', title: 'Tasks', View: TasksView, count: (log) => log.tasks.size },
  { path: 'mail', title: 'Mail', View: MailView, count: (log) => log.mail.size },
  { path: 'approvals', title: 'Approvals', View: ApprovalsView, count: (log) => log.pendingApprovals.length },
  { path: 'merges', title: 'Merges', View: MergesView, count: (log) => log.merges.size },
  { path: 'diff', title: 'Diff', View: DiffView },
  { path: 'usage', title: 'Usage', View: UsageView },
  { path: 'report', title: 'Report', View: ReportView },
];

const HIDDEN_POLL_MS = 10_000;
const keyOf = (position: number): string => String((position + 1) % 10);

export function TeamPage({ name, view = '', item }: { name: string; view?: string; item?: string }): ReactNode {
  const client = useClient();
  const { log, connection, error } = useFollowing(name);
  // A hidden tab has no stream, and still keeps its title true.
  const everyMs = !useIsVisible() && HIDDEN_POLL_MS;
  const query = useQuery(
    ['team', name],
    async (signal) => {
      const [team, agents, pending] = await Promise.all([
        client.call('getTeam', { team: name, signal }),
        collect(client.list('listAgents', { team: name, query: { limit: LIMITS.pageSize }, signal })),
        client.call('listApprovals', { team: name, query: { status: 'pending' }, signal }),
      ]);
      return { team, agents, asks: pending.data.filter(({ reviewer }) => reviewer === USER).length };
    },
    { revision: log.seq, everyMs },
  );
  const runs = useRuns(name, log.lastRunSeq);
  const { team, agents = [], asks = 0 } = query.value ?? {};
  log.setFigures(agents);
  const [firstSeq, setFirstSeq] = useState<number>();
  if (team && firstSeq === undefined) setFirstSeq(team.lastSeq);

  if (error) return <Unavailable error={error} />;
  if (!team) return query.error ? <Failure error={query.error} /> : <Loading what={`Loading ${name}`} />;
  const tab = TABS.find(({ path }) => path === view);
  return (
    <TeamContext value={{ team, log, runs }}>
      <title>{`${asks > 0 ? `(${asks}) ` : ''}${name}: ${team.status} · Muster`}</title>
      <div className="stack">
        <TeamHeader connection={connection} />
        <Tabs current={tab} />
        <Boundary key={view}>
          {log.seq < (firstSeq ?? 0) ? (
            <Loading what={`Reading event ${log.seq} of ${firstSeq}`} />
          ) : tab ? (
            <tab.View item={item} />
          ) : (
            <Empty title="A team has no such page" />
          )}
        </Boundary>
      </div>
    </TeamContext>
  );
}

function Unavailable({ error }: { error: Error }): ReactNode {
  const isMissing = error instanceof ApiError && error.problem.status === 404;
  return (
    <div className="panel" role="alert">
      <title>Muster</title>
      <Empty title={isMissing ? 'This team is not here' : 'This team cannot be shown'}>
        {error.message} <Link to="/">See all teams</Link>
      </Empty>
    </div>
  );
}

function Tabs({ current }: { current?: Tab }): ReactNode {
  const { team, log } = useTeam();
  const onKeyDown = useEffectEvent(({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent): void => {
    // Not from anywhere in a form, where leaving would lose what has been typed.
    if (ctrlKey || metaKey || altKey || (target as Element).closest('form, input, select, textarea')) return;
    const tab = TABS.find((_, position) => keyOf(position) === key);
    if (tab) navigate(teamPath(team.name, tab.path));
  });
  useEffect(() => {
    addEventListener('keydown', onKeyDown);
    return () => removeEventListener('keydown', onKeyDown);
  }, []);
  // On a phone the tabs scroll sideways. Unlike `scrollIntoView`, this leaves the page where it is.
  const nav = useRef<HTMLElement>(null);
  useEffect(() => {
    const tab = current && nav.current?.querySelector<HTMLElement>('[aria-current]');
    if (tab) nav.current?.scrollTo(tab.offsetLeft - (nav.current.clientWidth - tab.offsetWidth) / 2, 0);
  }, [current]);
  return (
    <nav ref={nav} className="tabs" aria-label="Views">
      {TABS.map((tab, position) => {
        const count = tab.count?.(log) ?? 0;
        return (
          <Link
            key={tab.path}
            to={teamPath(team.name, tab.path)}
            isCurrent={tab === current}
            shortcut={keyOf(position)}
          >
            {tab.title}
            {count > 0 && <span className={tab.path === 'approvals' ? 'count attention' : 'count'}>{count}</span>}
          </Link>
        );
      })}
    </nav>
  );
}
