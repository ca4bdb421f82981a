import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { TeamRow } from '../../schema/tables/index.ts';
import { isHubInUse } from '../../store/teams/rows.ts';
import { BareRepo } from '../../workspace/bare-repo.ts';
import type { Layout } from '../../workspace/layout.ts';
import type { Services } from '../services.ts';

type HubUser = Pick<TeamRow, 'id' | 'hub'>;

export const hubOf = (layout: Layout, { hub }: Pick<TeamRow, 'hub'>): BareRepo => new BareRepo(layout.hub(hub));

/** A team that is being made has no row yet. A file beside the hub keeps every server from removing it meanwhile. */
export async function whileClaimingHub<T>(layout: Layout, { id, hub }: HubUser, work: () => Promise<T>): Promise<T> {
  const claim = join(layout.hubs, `${hub}.claim-${id}`);
  await mkdir(layout.hubs, { recursive: true, mode: 0o700 });
  await writeFile(claim, '');
  try {
    return await work();
  } finally {
    await rm(claim, { force: true });
  }
}

/** Frees what a team that no longer exists had in its hub, and the hub itself when no team is left in it. */
export async function releaseHub({ layout, store }: Services, team: HubUser): Promise<void> {
  const hub = hubOf(layout, team);
  if (!existsSync(hub.dir)) return;
  await hub.deleteTeamRefs(team.id);
  const isClaimed = (await readdir(layout.hubs)).some((name) => name.startsWith(`${team.hub}.claim-`));
  if (isClaimed || (await isHubInUse(store.db, team.hub)) || !existsSync(hub.dir)) return;
  const doomed = `${hub.dir}.${team.id}.old`;
  await rename(hub.dir, doomed);
  await layout.remove(doomed);
}
