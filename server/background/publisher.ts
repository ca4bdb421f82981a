import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../../schema/basics/errors.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { remoteOfTeam, rescueLine } from '../../schema/teams/publish-text.ts';
import { branchOf } from '../../schema/teams/team.ts';
import { isOutage } from '../../store/database/outage.ts';
import { requestLook } from '../../store/forges/links.ts';
import { readReplacedHeads } from '../../store/merges/branch-work.ts';
import {
  isRetryDue,
  mayPush,
  type Publication,
  recordPublication,
  teamsToPublish,
} from '../../store/teams/publication.ts';
import { findTeamById } from '../../store/teams/rows.ts';
import { inTeam } from '../../store/transaction/in-team.ts';
import { repeat } from '../../store/upkeep/repeat.ts';
import { pushedHeadOf } from '../../store/views.ts';
import { type BareRepo, teamRef } from '../../workspace/hub/bare-repo.ts';
import { moveLocalBranch, pushBranch } from '../../workspace/source/publish.ts';
import { copyRefsToHub, fetchCommand, hubOf } from '../repos/hubs.ts';
import { refreshProject } from '../repos/refresh-project.ts';
import type { Services } from '../services.ts';
import { KeyedJobs } from './keyed-jobs.ts';

/** For lost signals, for retries, and for what a server that died had left to do. */
const POLL_MS = 2_000;
/** Another server, or the user's own git, may hold a ref's lock for a moment. */
const QUICK_RETRIES = { delaysMs: [100, 400], withinMs: 10_000 };

type Outcome = Omit<Publication, 'revision' | 'head'>;

/** Keeps git's refs in step with the database, until the server closes. Doing so twice is harmless. */
export async function runPublisher(services: Services): Promise<void> {
  const { store, closing } = services;
  const jobs = new KeyedJobs('publishing', (teamId: string) => catchUp(services, teamId), closing, store.log);
  const begin = (teamId: string): void => jobs.begin(teamId);
  const unsubscribe = store.bus.subscribe('servers', (signal) => signal.type === 'publish' && begin(signal.teamId));
  const poll = async (): Promise<void> => (await teamsToPublish(store.db)).forEach(begin);
  await repeat({ name: 'looking for unpublished work', everyMs: POLL_MS, work: poll }, closing, store.log);
  unsubscribe();
  await jobs.finished();
}

async function catchUp(services: Services, teamId: string): Promise<void> {
  const { store, closing } = services;
  for (;;) {
    const team = await findTeamById(store.db, teamId);
    if (!team) return;
    let outcome: Outcome;
    if (team.revision !== team.publishedRevision) {
      await refreshProject(services, team).catch((err: unknown) => {
        if (isOutage(err)) throw err;
        // The work must be published all the same. The team keeps what it had until the next landing.
        store.log.error({ err, teamId }, 'the project files of a new head could not be read');
      });
      outcome = await publishPersistently(services, team);
    } else if (await isRetryDue(store.db, team)) {
      // No one waits for a retry, so a server that closes leaves it to the next.
      outcome = await publish(services, team, closing);
      if (closing.aborted) return;
    } else return;
    await inTeam(store, teamId, (tx) => {
      recordPublication(tx, { revision: team.revision, head: team.head.commit, ...outcome });
      return requestLook(tx);
    });
  }
}

async function publishPersistently(services: Services, team: TeamRow): Promise<Outcome> {
  const startedAt = Date.now();
  let outcome = await publish(services, team);
  for (const delay of QUICK_RETRIES.delaysMs) {
    if (outcome.error === null || Date.now() - startedAt > QUICK_RETRIES.withinMs) break;
    await sleep(delay);
    outcome = await publish(services, team);
  }
  return outcome;
}

/** The local branch and the push are tried apart, so that neither holds up the other. */
async function publish(services: Services, team: TeamRow, signal?: AbortSignal): Promise<Outcome> {
  const { source, head, settings } = team;
  const hub = hubOf(services.layout, team);
  const branch = branchOf(team.name);
  const publishing = { hub, source, commit: head.commit, branch, userEnv: services.userEnv };
  const failures: string[] = [];
  const attempt = async (verb: 'published' | 'pushed', step: () => Promise<void>): Promise<boolean> => {
    try {
      await step();
      return true;
    } catch (error) {
      // A remote's trouble, even a full disk, is recorded: the team would not come to rest otherwise.
      if (verb === 'published' && isOutage(error)) throw error;
      failures.push(`${branch} could not be ${verb}: ${describeError(error)}`);
      return false;
    }
  };

  const isLocal = source.kind === 'path';
  await attempt('published', async () => {
    await copyRefsToHub(services, team);
    if (isLocal) await moveLocalBranch(publishing, await readReplacedHeads(services.store.db, team));
  });
  const wantsPush = settings.push && mayPush(team) && (head.commit !== team.base || !isLocal);
  const wasPushed = pushedHeadOf(team) === head.commit;
  const mustPush = wantsPush && (!wasPushed || team.publishState?.pushAgainAt !== undefined);
  const pushed = mustPush
    ? await attempt('pushed', () => pushBranch(publishing, pushedHeadOf(team), signal))
    : wasPushed;
  if (failures.length === 0) return { published: isLocal || pushed, pushed, error: null };
  const error = [...failures, howToGetWork(hub, team)].join('\n');
  return { published: false, pushed, error };
}

/** The command names no branch to fetch into, so it works whatever kept the branch from moving. */
function howToGetWork(hub: BareRepo, { id, name, createdBy }: TeamRow): string {
  const ref = `refs/heads/${branchOf(name)}`;
  if (!createdBy) return rescueLine(fetchCommand(hub, teamRef(id, ref)));
  const command = fetchCommand(hub, ref, remoteOfTeam(name));
  return `Below, MUSTER_URL is this server's address, and the password is your token.\n${rescueLine(command)}`;
}
