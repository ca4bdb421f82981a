import { setTimeout as sleep } from 'node:timers/promises';
import { getTableColumns, sql } from 'drizzle-orm';
import type { Logger } from 'pino';
import type { EventType } from '../../schema/api/events.ts';
import { awakeDeadline } from '../../schema/basics/awake-time.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import { teams } from '../../schema/tables/index.ts';
import { isOutage } from '../database/outage.ts';
import { prebuiltSelect } from '../database/prebuilt-select.ts';
import type { Job } from '../queue/job-queue.ts';
import type { Database, Store } from '../store.ts';
import { eventView } from '../teams/events.ts';
import { settle } from '../teams/status.ts';
import { TeamTx } from './team-tx.ts';

const HOME_HEAD_START_MS = 150;
const MOST_EVENTS_SIGNALLED = 20;
const PATIENCE = { forMs: 60_000, everyMs: 250 };

/**
 * Every change to a team goes through here: lock its row, do the work, derive its status, commit, and only then
 * tell anyone. That one order gives gapless event numbers, no deadlock and no lost wake-up. `work` must do no git
 * or network work, and must query only through `tx`.
 */
export async function inTeam<T>(
  store: Store,
  teamId: string,
  work: (tx: TeamTx) => Promise<T> | T,
  insertTeam?: (db: Database) => Promise<void>,
): Promise<T> {
  const { tx, value } = await store.db.transaction(async (db) => {
    await insertTeam?.(db);
    const tx = await lockTeam(store, db, teamId);
    const value = await work(tx);
    await settle(tx);
    await tx.flush();
    return { tx, value };
  });
  afterCommit(store, tx);
  return value;
}

function afterCommit(store: Store, tx: TeamTx): void {
  const { team, events } = tx;
  logEvents(store.log, team.name, events);
  for (const [topic, signal] of tx.signals) store.bus.publish(topic, signal);
  if (events.length > 0) {
    const views = events.length <= MOST_EVENTS_SIGNALLED ? events.map((event) => eventView(event, team)) : undefined;
    store.bus.publish(`team:${team.id}`, { type: 'events', lastSeq: team.lastSeq, events: views });
    store.bus.publish('servers', {
      type: 'logged',
      teamId: team.id,
      types: [...new Set(events.map(({ type }) => type))],
    });
  }
  addJobs(store, tx.jobs);
}

/**
 * Outwaits a restart of the database, for a result that would be dear to lose: a paid reply, a command's output.
 * It tries again only while `work` has not begun, since after that a lost connection leaves the outcome unknown.
 */
export async function inTeamPatiently<T>(
  store: Store,
  teamId: string,
  work: (tx: TeamTx) => Promise<T> | T,
): Promise<T> {
  let hasBegun = false;
  for (let deadline: AbortSignal | undefined; ; await sleep(PATIENCE.everyMs)) {
    try {
      return await inTeam(store, teamId, (tx) => {
        hasBegun = true;
        return work(tx);
      });
    } catch (error) {
      if (hasBegun || !isOutage(error) || deadline?.aborted) throw error;
      deadline ??= awakeDeadline(PATIENCE.forMs);
    }
  }
}

const selectTeamAndTime = prebuiltSelect(
  { ...getTableColumns(teams), now: sql`clock_timestamp()`.mapWith(teams.createdAt) },
  teams,
);

async function lockTeam(store: Store, db: Database, teamId: string): Promise<TeamTx> {
  const [locked] = await selectTeamAndTime(db, sql`where ${teams.id} = ${teamId} for update`);
  if (!locked) throw new MusterError('team_not_found', 'The team has been deleted.');
  const { now, ...team } = locked;
  return new TeamTx(db, team, now, store.installedTypes);
}

/** In a cluster, the worker that has an agent's worktree is offered the agent a moment before the others. */
export function addJobs(store: Store, jobs: readonly Job[]): void {
  store.queue.add(
    jobs.map((job) => {
      if (store.mode === 'embedded' || job.kind !== 'agent' || job.home === null) return job;
      store.bus.publish('workers', { type: 'offer', worker: job.home, job });
      return { ...job, delayMs: HOME_HEAD_START_MS };
    }),
  );
}

/** The fields that Muster itself chooses. The others can hold a prompt, a file or a secret. */
const LOGGED_FIELDS = ['id', 'name', 'status', 'waitingOn', 'model', 'costUsd', 'isError'] as const;

export interface CommittedEvent {
  seq: number;
  type: EventType;
  agent?: string | null;
  data: unknown;
}

function logEvents(log: Logger, team: string, events: readonly CommittedEvent[]): void {
  for (const { seq, type, agent, data } of events) {
    const fields = data as Partial<Record<(typeof LOGGED_FIELDS)[number], unknown>>;
    const isNotable = type === 'team.status' || type === 'merge.updated' || fields.status === 'failed';
    const level = isNotable ? 'info' : 'debug';
    if (!log.isLevelEnabled(level)) continue;
    const logged = Object.fromEntries(LOGGED_FIELDS.map((field) => [field, fields[field] ?? undefined]));
    log[level]({ team, agent, seq, data: logged }, type);
  }
}
