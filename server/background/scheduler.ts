// Makes the teams that schedules call for. That is a server's job, since only a server talks to a source.

import { describeError, MusterError } from '../../schema/basics/errors.ts';
import { clip, withoutCredentials } from '../../schema/basics/text.ts';
import {
  type DueRun,
  dueTeamScheduleIds,
  recordFailure,
  recordRun,
  skipIfUnfinished,
  withDueRun,
} from '../../store/schedules/teams.ts';
import { findTeam, findTeamById } from '../../store/teams/rows.ts';
import { standingGrant } from '../../store/tokens.ts';
import { inTeam } from '../../store/transaction/in-team.ts';
import { repeat } from '../../store/upkeep/repeat.ts';
import { provisionTeam } from '../repos/provision.ts';
import type { Services } from '../services.ts';
import { KeyedJobs } from './keyed-jobs.ts';

const POLL_MS = 1_000;
/** Leaves room in a team's name for the time. */
const STEM_CHARS = 36;

export async function runScheduler(services: Services, leaseMs: number): Promise<void> {
  const { store, closing } = services;
  const fire = (id: number): Promise<void> => withDueRun(store, id, leaseMs, (run) => startTeam(services, run));
  const runs = new KeyedJobs('a schedule', fire, closing, store.log);
  const poll = async (): Promise<void> => {
    for (const id of await dueTeamScheduleIds(store.db)) runs.begin(id);
  };
  await repeat({ name: 'looking for due schedules', everyMs: POLL_MS, work: poll }, closing, store.log);
  await runs.finished();
}

async function startTeam(services: Services, run: DueRun): Promise<void> {
  const { store } = services;
  const { id, team, lastTeamId } = run.schedule;
  try {
    const last = lastTeamId && (await findTeamById(store.db, lastTeamId));
    if (last && (await inTeam(store, last.id, (tx) => skipIfUnfinished(tx, run)))) return;
    await provisionTeam(services, { ...team, name: await nameFor(services, run) }, null, {
      origin: { kind: 'schedule', id: String(id) },
      grant: await standingGrant(store.db, run.schedule),
      alongside: (tx) => recordRun(tx, run),
    });
  } catch (err) {
    if (err instanceof MusterError && err.code === 'schedule_not_found') return;
    const reason = clip(withoutCredentials(describeError(err)), 2_000);
    store.log.warn({ schedule: id, reason }, 'a schedule could not make its team');
    await recordFailure(store.db, run, reason);
  }
}

async function nameFor({ store }: Services, { schedule, now }: DueRun): Promise<string> {
  const { id, at, runs, team } = schedule;
  const time = now.toISOString().slice(0, 16).replace(/[-:]/g, '').replace('T', '-');
  const dated = `${team.name?.slice(0, STEM_CHARS) ?? `schedule-${id}`}-${time}`;
  const wanted = at && team.name ? team.name : dated;
  return (await findTeam(store.db, wanted)) ? `${dated}-${id}-${runs + 1}` : wanted;
}
