import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../../schema/errors.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { branchOf } from '../../schema/team.ts';
import { listShelves } from '../../store/merges/shelves.ts';
import { isOutage } from '../../store/outage.ts';
import { repeat } from '../../store/repeat.ts';
import { mayPush, recordPublication } from '../../store/teams/publication.ts';
import { findTeamById, unpublishedTeamIds } from '../../store/teams/rows.ts';
import { inTeam } from '../../store/transaction.ts';
import { type BareRepo, teamRef } from '../../workspace/bare-repo.ts';
import { publishBranch } from '../../workspace/publish.ts';
import { refreshProject } from '../agent-files/refresh.ts';
import { Errands } from '../background/errands.ts';
import type { Services } from '../services.ts';
import { hubOf } from './hubs.ts';

/** For lost signals, and for what a server that died had left to do. */
const POLL_MS = 2_000;
/** Another server, or the user's own git, may hold a ref's lock for a moment. */
const RETRY_DELAYS_MS = [100, 400];

/** Keeps git's refs in step with the database, until the server closes. Doing so twice is harmless. */
export async function runPublisher(services: Services): Promise<void> {
  const { store, closing } = services;
  const errands = new Errands('publishing', (teamId: string) => catchUp(services, teamId), closing, store.log);
  const begin = (teamId: string): void => errands.begin(teamId);
  const unsubscribe = store.bus.subscribe('servers', (signal) => signal.type === 'publish' && begin(signal.teamId));
  const poll = async (): Promise<void> => (await unpublishedTeamIds(store.db)).forEach(begin);
  await repeat({ name: 'looking for unpublished work', everyMs: POLL_MS, work: poll }, closing, store.log);
  unsubscribe();
  await errands.finished();
}

async function catchUp(services: Services, teamId: string): Promise<void> {
  for (;;) {
    const team = await findTeamById(services.store.db, teamId);
    if (!team || team.revision === team.publishedRevision) return;
    await refreshProject(services, team).catch((err: unknown) => {
      if (isOutage(err)) throw err;
      // The work must be published all the same. The team keeps what it had until the next landing.
      services.store.log.error({ err, teamId }, 'the project files of a new head could not be read');
    });
    const outcome = await publish(services, team);
    await inTeam(services.store, teamId, (tx) =>
      recordPublication(tx, { revision: team.revision, head: team.head.commit, ...outcome }),
    );
  }
}

async function publish(
  services: Services,
  team: TeamRow,
  delays = RETRY_DELAYS_MS,
): Promise<{ published: boolean; error: string | null }> {
  const { source, head, settings } = team;
  const hub = hubOf(services.layout, team);
  const branch = branchOf(team.name);
  try {
    await copyRefsToHub(services, team);
    const push = settings.push && mayPush(team) && (head.commit !== team.base || source.kind === 'url');
    return {
      published: await publishBranch({ hub, source, commit: head.commit, branch, push, userEnv: services.userEnv }),
      error: null,
    };
  } catch (error) {
    if (isOutage(error)) throw error;
    const [delay, ...later] = delays;
    if (delay !== undefined) return sleep(delay).then(() => publish(services, team, later));
    return {
      published: false,
      error: `${branch} could not be published: ${describeError(error)}\nGet the work, as FETCH_HEAD, with: ${rescueCommand(hub, team)}`,
    };
  }
}

/** It names no branch to fetch into, so it works whatever kept the branch from moving. */
function rescueCommand({ dir }: BareRepo, team: TeamRow): string {
  const quoted = /^[\w./-]+$/.test(dir) ? dir : `'${dir.replaceAll("'", "'\\''")}'`;
  const flags = existsSync(join(dir, 'shallow')) ? '--update-shallow ' : '';
  return `git fetch ${flags}${quoted} ${teamRef(team.id, `refs/heads/${branchOf(team.name)}`)}`;
}

export async function copyRefsToHub({ store, layout }: Services, team: TeamRow): Promise<void> {
  const hub = hubOf(layout, team);
  const branch = teamRef(team.id, `refs/heads/${branchOf(team.name)}`);
  const shelves = (await listShelves(store.db, team.id)).map(({ ref, commit }) => [teamRef(team.id, ref), commit]);
  await hub.setRefs({ [branch]: team.head.commit, ...Object.fromEntries(shelves) });
  if (team.publishedRevision === 0) await hub.git.run(['symbolic-ref', teamRef(team.id, 'HEAD'), branch]);
}
