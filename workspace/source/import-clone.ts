import { randomUUID } from 'node:crypto';
import { isAbsolute, resolve } from 'node:path';
import { listSome } from '../../schema/basics/text.ts';
import type { Source } from '../../schema/teams/files.ts';
import type { TeamWarning } from '../../schema/teams/team.ts';
import { type CloneInfo, cloneInfoObjects, type RepositoryInfo, readCloneInfo } from '../git/clone-info.ts';
import { addLoose } from '../git/loose-objects.ts';
import { BRANCH } from '../git/repo-files.ts';
import { type BareRepo, teamRef } from '../hub/bare-repo.ts';
import type { Environment } from '../process/program.ts';
import { isUnavailable, SubmoduleImport } from './import-submodules.ts';
import { importLfsObjects } from './lfs-exchange.ts';
import { fetchRefs, listRefs, listRemotes, publicAddress, type Refs, selectRefs } from './refs.ts';
import { defaultRemote, userGit } from './source.ts';

export interface CloneRequest {
  hub: BareRepo;
  teamId: string;
  source: Source;
  /** The source's commit, which is in the hub already, and the ref that it came from. */
  tip: string;
  ref: string;
  /** The remote that it came from, if that may not be the default one. */
  remote?: string;
  userEnv: Environment;
  isDurable: boolean;
}

export interface ImportedClone {
  /** The team's source, with its new `cloneInfo`. */
  source: Source;
  warnings: TeamWarning[];
}

/** Brings into the hub what a clone of the source has beside the history of `tip`. */
export async function importClone(request: CloneRequest): Promise<ImportedClone> {
  const { hub, teamId, source, tip, userEnv, isDurable } = request;
  const { location } = source;
  if (location === null) return { source, warnings: [] };
  const warnings: TeamWarning[] = [];
  const excluded = await importLfsObjects(
    { hub, location, trusted: source.reach ? null : tip, userEnv },
    tip,
    request.remote,
  );
  if (excluded.length > 0) {
    const paths = listSome(excluded.map(({ path }) => path));
    warnings.push({ source: 'Git LFS', message: `The repository's settings leave these files as pointers: ${paths}.` });
  }

  const [earlier, remotes] = await Promise.all([
    readCloneInfo(hub.git, source.cloneInfo),
    listRemotes(location, userEnv),
  ]);
  const refs = await importRefs(request, location).catch((error: unknown) => {
    if (!isUnavailable(error)) throw error;
    warnings.push({ source: 'git refs', message: `Tags and branches could not be fetched. ${error.message}` });
    return earlier.repository;
  });
  const submodules = new SubmoduleImport(hub, userEnv, earlier.submodules, source.reach);
  const local = isAbsolute(location) ? location : null;
  await submodules.addThoseOf({
    commit: tip,
    url: await remoteUrl(location, remotes, userEnv),
    local,
    key: '',
    path: '',
  });

  const addresses = Object.entries(remotes).map(([name, url]) => [name, publicAddress(url)]);
  const info: CloneInfo = {
    repository: { ...refs, remotes: Object.fromEntries(addresses) },
    submodules: submodules.submodules,
  };
  const named = [info.repository, ...Object.values(info.submodules)].flatMap(({ refs }) => Object.values(refs));
  const kept = [...named, ...submodules.commits, ...(source.cloneInfo ? [source.cloneInfo] : [])];
  const objects = await cloneInfoObjects(hub.git, source.objectFormat, info, tip, kept);
  const commit = objects[2].id;
  await addLoose(hub.dir, {
    objects,
    ref: { name: teamRef(teamId, `refs/source/${randomUUID()}`), commit },
    isDurable,
  });
  return { source: { ...source, cloneInfo: commit }, warnings: [...warnings, ...submodules.warnings] };
}

async function importRefs(
  { hub, source, tip, ref, userEnv }: CloneRequest,
  location: string,
): Promise<Omit<RepositoryInfo, 'remotes'>> {
  const wanted = mainRefs(await listRefs(location, userEnv), [ref, source.ref ?? ref]);
  const isAllHere = Object.values(wanted.refs).every((id) => id === tip);
  return isAllHere ? { ...wanted, tagPack: null } : fetchRefs(hub, location, wanted, userEnv);
}

const branchName = (ref: string): string => ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, '');

/** The tags, and the branches that work is compared with: those that the team follows, and the default one. */
function mainRefs(all: Refs, followed: string[]): Refs {
  const inFull = (ref: string): string => (all.refs[`refs/remotes/${ref}`] ? `refs/remotes/${ref}` : ref);
  const names = new Set(
    [...followed.map(inFull), ...Object.values(all.symbolicRefs), 'main', 'master'].map(branchName),
  );
  const { refs, symbolicRefs } = selectRefs(all, (ref) => names.has(branchName(ref)));
  for (const name of names) {
    // As `git switch` would make it.
    const id = refs[`refs/heads/${name}`] ?? refs[`refs/remotes/origin/${name}`];
    if (id) refs[`refs/heads/${name}`] = id;
    // Each worktree has a branch of its own by that name.
    if (`refs/heads/${name}/`.startsWith(`${BRANCH}/`)) delete refs[`refs/heads/${name}`];
  }
  return { refs, symbolicRefs };
}

/** As for git, a repository with no remote is its own. */
async function remoteUrl(location: string, remotes: Record<string, string>, userEnv: Environment): Promise<string> {
  if (!isAbsolute(location)) return location;
  const url = remotes[(await defaultRemote(userGit(userEnv, location))) ?? ''] ?? location;
  return url.includes(':') ? url : resolve(location, url);
}
