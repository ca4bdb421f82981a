// Keeps a hub or a mirror small. Several teams share one, and not all that they use is reachable from a ref.

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ifCode } from '../../schema/basics/errors.ts';
import type { Layout } from '../layout.ts';
import { allOids } from '../lfs/pointers.ts';
import type { BareRepo } from './bare-repo.ts';

/** Objects are dropped only after every team of the repository has rested this long. */
export const QUIET_MS = 3_600_000;
/** A team may wake during the pruning. Whatever it writes, or finds written already, is younger than this. */
const SPARE_MINUTES = 30;
const SPARE_NEWER_THAN = `${SPARE_MINUTES}.minutes.ago`;
const MOST_LOOSE_OBJECTS = 1_000;
/** Nothing that makes a repository or a team takes this long, so its maker is dead. */
export const ABANDONED_MS = 86_400_000;
const KEPT = 'refs/kept/';

export async function listFolder(dir: string): Promise<string[]> {
  return readdir(dir).catch(ifCode(['ENOENT'], []));
}

export async function isOlderThan(path: string, ms: number): Promise<boolean> {
  return stat(path).then(({ mtimeMs }) => Date.now() - mtimeMs > ms, ifCode(['ENOENT'], false));
}

/** Visits each repository in `dir`, and clears away those that a crash left half made or half removed. */
export async function forEachRepo(layout: Layout, dir: string, visit: (key: string) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  for (const name of await listFolder(dir)) {
    const [, key, state] = /^([0-9a-f]+)\.git(?:\.[0-9a-f-]+\.(new|old))?$/.exec(name) ?? [];
    if (key === undefined) continue;
    try {
      if (state === undefined) await visit(key);
      else if (state === 'old' || (await isOlderThan(join(dir, name), ABANDONED_MS)))
        await layout.remove(join(dir, name));
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw new AggregateError(failures);
}

/** Renamed first, so that nobody finds half of one. */
export async function removeRepo(layout: Layout, repo: BareRepo): Promise<void> {
  const doomed = `${repo.dir}.${randomUUID()}.old`;
  await rename(repo.dir, doomed).catch(ifCode(['ENOENT'], null));
  await layout.remove(doomed);
}

export async function teamsWithRefs(repo: BareRepo): Promise<string[]> {
  const refs = await repo.git.run(['for-each-ref', '--format=%(refname:lstrip=2)', 'refs/namespaces/']);
  return [...new Set(refs.match(/^[^/\n]+/gm))];
}

const deletedTeamsDir = (repo: BareRepo): string => join(repo.dir, 'deleted-teams');

/** The deleted teams whose objects the repository still has. */
export const deletedTeams = (repo: BareRepo): Promise<string[]> => listFolder(deletedTeamsDir(repo));

/** Those of them that have been gone for so long that all their objects are old enough to be dropped. */
export async function longDeletedTeams(repo: BareRepo): Promise<string[]> {
  const ids = await deletedTeams(repo);
  const areOld = await Promise.all(ids.map((id) => isOlderThan(join(deletedTeamsDir(repo), id), QUIET_MS)));
  return ids.filter((_, index) => areOld[index]);
}

/** Leaves a note that a team's refs and objects can go, once it has no row. */
export function noteDeletion(repo: BareRepo, teamId: string): Promise<void> {
  return unlessRemoved(repo, async () => {
    await mkdir(deletedTeamsDir(repo)).catch(ifCode(['EEXIST'], null));
    await writeFile(join(deletedTeamsDir(repo), teamId), '');
  });
}

/** Drops a deleted team's refs now, and its objects later. */
export async function dropTeam(repo: BareRepo, teamId: string): Promise<void> {
  await noteDeletion(repo, teamId);
  await unlessRemoved(repo, () => repo.deleteTeamRefs(teamId));
}

/** The deletion of its last other team may take the whole repository at any moment. */
async function unlessRemoved(repo: BareRepo, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (existsSync(repo.dir)) throw error;
  }
}

/** Rolls loose objects and small packs into larger ones. It drops nothing, so it is safe beside running teams. */
export async function packLooseObjects(repo: BareRepo, signal: AbortSignal): Promise<void> {
  const counts = await repo.git.run(['count-objects', '-v']);
  const count = (name: string): number => Number(new RegExp(`^${name}: (\\d+)`, 'm').exec(counts)?.[1]);
  if (count('count') < MOST_LOOSE_OBJECTS && count('packs') < 50) return;
  await repo.git.run(['repack', '-d', '-q', '-n', '--geometric=2', '--no-write-bitmap-index'], { signal });
  await repo.git.run(['pack-refs', '--all'], { signal });
}

/** Drops the old objects that neither a ref nor one of `inUse` leads to, and with that the notes of `teamIds`. */
export async function pruneObjects(
  repo: BareRepo,
  teamIds: string[],
  inUse: string[],
  signal: AbortSignal,
): Promise<void> {
  const found = await repo.git.lines(['cat-file', '--batch-check=%(objectname)'], { stdin: inUse });
  const wanted = new Set(found.filter((line) => /^[0-9a-f]+$/.test(line)));
  // These refs stay until the next pruning, so that two servers which prune at once cannot unpin each other's.
  const pinned = await repo.git.lines(['for-each-ref', '--format=%(objectname)', KEPT]);
  const changes = [
    ...[...wanted].map((id) => `update ${KEPT}${id} ${id}`),
    ...pinned.filter((id) => !wanted.has(id)).map((id) => `delete ${KEPT}${id}`),
  ];
  await repo.git.run(['update-ref', '--stdin'], { stdin: changes });
  await repo.git.run(['pack-refs', '--all'], { signal });
  const cruft = ['--cruft', `--cruft-expiration=${SPARE_NEWER_THAN}`];
  await repo.git.run(['repack', '-d', '-q', '-n', ...cruft, '--no-write-bitmap-index'], { signal });
  await repo.git.run(['prune', `--expire=${SPARE_NEWER_THAN}`], { signal });
  await pruneLfsObjects(repo);
  for (const id of teamIds) await rm(join(deletedTeamsDir(repo), id), { force: true });
}

/** Drops the old LFS objects that none of git's remaining objects points to. */
async function pruneLfsObjects({ git, lfs }: BareRepo): Promise<void> {
  const stored = await lfs.list();
  if (stored.length === 0) return;
  const wanted = await allOids(git);
  for (const path of stored.filter((oid) => !wanted.has(oid)).map((oid) => lfs.pathOf(oid)))
    if (await isOlderThan(path, SPARE_MINUTES * 60_000)) await rm(path, { force: true });
}
