import type { ReactNode } from 'react';
import type { Client, Team } from '../../client/index.ts';
import { counted, firstLine } from '../../schema/basics/text.ts';
import { USER } from '../data/members.ts';
import { useNow } from '../data/now.ts';
import { collect, useQuery } from '../data/query.ts';
import { useClient } from '../data/session.ts';
import { dollars, duration } from '../format.ts';
import { Link, teamPath } from '../router.tsx';
import { useSome } from '../ui/limits.tsx';
import { Panel } from '../ui/panel.tsx';
import { EmptyPanel, Loaded } from '../ui/states.tsx';
import { reasonOf, Status, toneOf } from '../ui/status.tsx';

const POLL_MS = 3_000;

interface Row extends Team {
  /** How many requests wait for a person. A team runs on while one agent asks, so its status does not tell. */
  asks: number;
}

async function loadRows(client: Client, before: Row[], signal: AbortSignal): Promise<Row[]> {
  const known = new Map(before.map((row) => [row.id, row]));
  const countAsks = async ({ id, name, status, lastSeq }: Team): Promise<number> => {
    if (status !== 'running' && status !== 'waiting') return 0;
    const earlier = known.get(id);
    if (earlier?.lastSeq === lastSeq) return earlier.asks;
    const pending = await collect(client.list('listApprovals', { team: name, query: { status: 'pending' }, signal }));
    return pending.filter(({ reviewer }) => reviewer === USER).length;
  };
  const teams = await collect(client.list('listTeams', { query: { limit: 1_000 }, signal }));
  return Promise.all(teams.reverse().map(async (team) => ({ ...team, asks: await countAsks(team) })));
}

function groupOf(row: Row): 'attention' | 'working' | 'rest' {
  const isUnpublished = row.status === 'completed' && row.reason !== null;
  if (row.asks > 0 || isUnpublished || toneOf(row) === 'attention' || toneOf(row) === 'bad') return 'attention';
  return row.status === 'running' || row.status === 'waiting' ? 'working' : 'rest';
}

export function TeamsPage(): ReactNode {
  const client = useClient();
  const now = useNow(POLL_MS);
  const query = useQuery(['teams'], (signal): Promise<Row[]> => loadRows(client, query.value ?? [], signal), {
    everyMs: POLL_MS,
  });
  const rows: Row[] = query.value ?? [];
  const group = (name: ReturnType<typeof groupOf>): Row[] => rows.filter((row) => groupOf(row) === name);
  const urgent = group('attention').sort((a, b) => Math.sign(b.asks) - Math.sign(a.asks));
  const spent = rows.reduce((sum, { costUsd }) => sum + costUsd, 0);
  return (
    <div className="stack">
      <title>{`${urgent.length > 0 ? `(${urgent.length}) ` : ''}Teams · Muster`}</title>
      <header className="heading">
        <h1>Teams</h1>
        {rows.length > 0 && (
          <span className="muted">
            {counted(rows.length, 'team')} · {dollars(spent)} spent
          </span>
        )}
        <Link to="/new" className="button primary end">
          New team
        </Link>
      </header>
      <Loaded query={query} what="the teams">
        {() =>
          rows.length === 0 ? (
            <EmptyPanel title="No teams yet">
              <Link to="/new">Start one here</Link>, or with <code>muster run "your goal"</code> in a repository.
            </EmptyPanel>
          ) : (
            <>
              <Group title="Needs attention" rows={urgent} now={now} />
              <Group title="At work" rows={group('working')} now={now} />
              <Group title="At rest" rows={group('rest')} now={now} />
            </>
          )
        }
      </Loaded>
    </div>
  );
}

function Group({ title, rows, now }: { title: string; rows: Row[]; now: number }): ReactNode {
  const [shown, more] = useSome(rows, 50);
  if (rows.length === 0) return null;
  return (
    <Panel title={title} aside={<span className="muted">{rows.length}</span>}>
      {shown.map((row) => (
        <Link key={row.id} to={teamPath(row.name)} className="row team">
          <span className="two-lines">
            <strong>{row.name}</strong>
            <small>{row.repo ?? 'A repository of its own'}</small>
          </span>
          <span>
            <Status of={row} />
          </span>
          {row.asks > 0 ? (
            <span className="ink attention">{counted(row.asks, 'request')} to answer</span>
          ) : (
            <span className="muted">{firstLine(reasonOf(row) ?? row.result ?? row.description ?? '', 200)}</span>
          )}
          <span className="number">{dollars(row.costUsd)}</span>
          <span className="number muted">{duration(now - Date.parse(row.updatedAt)).split(' ')[0]} ago</span>
        </Link>
      ))}
      {more}
    </Panel>
  );
}
