import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { shellWord } from '../../schema/basics/shell-quote.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { branchOf } from '../../schema/teams/team.ts';
import { listShelves } from '../../store/files/shelves.ts';
import type { Store } from '../../store/store.ts';
import { isHubQuiet, objectIdsInUse, teamIdsInHub } from '../../store/teams/hub-use.ts';
import { isHubInUse } from '../../store/teams/rows.ts';
import { KeyedMutex } from '../../workspace/async/keyed-mutex.ts';
import { BareRepo, teamRef } from '../../workspace/hub/bare-repo.ts';
import {
  ABANDONED_MS,
  deletedTeams,
  dropTeam,
  forEachRepo,
  isOlderThan,
  listFolder,
  longDeletedTeams,
  noteDeletion,
  packLooseObjects,
  pruneObjects,
  QUIET_MS,
  removeRepo,
  teamsWithRefs,
} from '../../workspace/hub/repo-upkeep.ts';
import type { Layout } from '../../workspace/layout.ts';
import type { Services } from '../services.ts';

type HubUser = Pick<TeamRow, 'id' | 'hub'>;
type Storage = Pick<Services, 'layout' | 'store'>;

export const hubOf = (layout: Layout, { hub }: Pick<TeamRow, 'hub'>): BareRepo => new BareRepo(layout.hub(hub));

/** What a person runs in their own repository to get something out of a hub. `from` is a word of the shell. */
export function fetchCommand({ dir }: BareRepo, refspec: string, from = shellWord(dir)): string {
  const flags = existsSync(join(dir, 'shallow')) ? '--update-shallow ' : '';
  return `git fetch ${flags}${from} ${refspec}`;
}

/** Postgres survives a power loss, so in a cluster the commits that it names must too. */
export const hubSettings = (mode: Store['mode']): Record<string, string> =>
  mode === 'cluster' ? { 'core.fsync': 'committed' } : {};

/** A claim and a removal take turns, so that a new team never finds a hub which is about to go. */
const hubLocks = new KeyedMutex();

const claimPath = (layout: Layout, { id, hub }: HubUser): string => join(layout.hubs, `${hub}.claim-${id}`);

async function claimants(layout: Layout, hub: string): Promise<string[]> {
  const prefix = `${hub}.claim-`;
  return (await listFolder(layout.hubs))
    .filter((name) => name.startsWith(prefix))
    .map((name) => name.slice(prefix.length));
}

/** A team that is being made has no row yet. A file beside the hub keeps every server from removing it meanwhile. */
export async function whileClaimingHub<T>(layout: Layout, { id, hub }: HubUser, work: () => Promise<T>): Promise<T> {
  const claim = claimPath(layout, { id, hub });
  await mkdir(layout.hubs, { recursive: true, mode: 0o700 });
  await hubLocks.run(hub, () => writeFile(claim, ''));
  try {
    return await work();
  } finally {
    await rm(claim, { force: true });
  }
}

/** The note comes first, so that after a crash at any point `tidyHubs` frees what the team has left. */
export async function deleteWithRefs(storage: Storage, team: HubUser, deleteRows: () => Promise<void>): Promise<void> {
  await noteDeletion(hubOf(storage.layout, team), team.id);
  await deleteRows();
  await releaseHub(storage, team);
}

/** Frees the refs of a team that no longer exists, and the hub itself when no team is left in it. */
export function releaseHub(storage: Storage, team: HubUser): Promise<void> {
  return hubLocks.run(team.hub, async () => {
    const hub = hubOf(storage.layout, team);
    if (!existsSync(hub.dir)) return;
    await dropTeam(hub, team.id);
    await removeIfUnused(storage, team.hub);
  });
}

/**
 * Refs of a team that this database does not know, and was not seen to delete, keep the hub: the data directory
 * may have been started on the wrong database.
 */
async function removeIfUnused({ layout, store }: Storage, key: string): Promise<void> {
  const hub = hubOf(layout, { hub: key });
  const owners = await teamsWithRefs(hub).catch((error: unknown) => (existsSync(hub.dir) ? Promise.reject(error) : []));
  const deleted = await deletedTeams(hub);
  if (owners.some((id) => !deleted.includes(id))) return;
  // A claim ends only after its team has a row, hence the order.
  if ((await claimants(layout, key)).length > 0 || (await isHubInUse(store.db, key))) return;
  // Another server may have claimed it while the database answered.
  if ((await claimants(layout, key)).length === 0) await removeRepo(layout, hub);
}

/** One pass over the hubs. Any number of servers may make it. */
export function tidyHubs(storage: Storage, signal: AbortSignal): Promise<void> {
  return forEachRepo(storage.layout, storage.layout.hubs, (key) => tidyHub(storage, key, signal));
}

async function tidyHub(storage: Storage, key: string, signal: AbortSignal): Promise<void> {
  const { layout, store } = storage;
  const hub = hubOf(layout, { hub: key });
  await dropAbandonedClaims(storage, key);
  const noted = await deletedTeams(hub);
  const living = await teamIdsInHub(store.db, key);
  const deleted = noted.filter((id) => !living.includes(id));
  if (deleted.length === 0) return packLooseObjects(hub, signal);

  // A worker may have pushed one last checkpoint after the deletion.
  const owners = await teamsWithRefs(hub);
  for (const id of deleted.filter((id) => owners.includes(id))) await hub.deleteTeamRefs(id);
  await hubLocks.run(key, () => removeIfUnused(storage, key));
  if (!existsSync(hub.dir)) return;

  const hasStrangers = owners.some((id) => !living.includes(id) && !deleted.includes(id));
  const isBusy = (await claimants(layout, key)).length > 0 || !(await isHubQuiet(store.db, key, QUIET_MS));
  const due = await longDeletedTeams(hub);
  if (hasStrangers || isBusy || due.length === 0) return packLooseObjects(hub, signal);
  await pruneObjects(hub, due, await objectIdsInUse(store.db, key), signal);
}

/** A server that died while it made a team has left its claim, and perhaps refs. */
async function dropAbandonedClaims({ layout, store }: Storage, hub: string): Promise<void> {
  for (const id of await claimants(layout, hub)) {
    const claim = claimPath(layout, { id, hub });
    if (!(await isOlderThan(claim, ABANDONED_MS))) continue;
    if (!(await teamIdsInHub(store.db, hub)).includes(id)) await dropTeam(hubOf(layout, { hub }), id);
    await rm(claim, { force: true });
  }
}

export async function copyRefsToHub({ store, layout }: Services, team: TeamRow): Promise<void> {
  const hub = hubOf(layout, team);
  const branch = teamRef(team.id, `refs/heads/${branchOf(team.name)}`);
  const shelves = (await listShelves(store.db, team.id)).map(({ ref, commit }) => [teamRef(team.id, ref), commit]);
  await hub.setRefs({ [branch]: team.head.commit, ...Object.fromEntries(shelves) });
  if (team.publishedRevision === 0) await hub.git.run(['symbolic-ref', teamRef(team.id, 'HEAD'), branch]);
}
