// Brings submodules into the hub, so that worktrees get them with no network. Only the user's own commits are read
// for this: a `.gitmodules` of an agent's could aim the user's credentials at any repository.

import { existsSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Source } from '../../schema/teams/files.ts';
import { findRepo } from '../../schema/teams/repo-names.ts';
import type { TeamWarning } from '../../schema/teams/team.ts';
import { TimedOut } from '../async/timeout.ts';
import type { CloneInfo, RepositoryInfo } from '../git/clone-info.ts';
import { GitError } from '../git/git.ts';
import { resolveSubmoduleUrl, type Submodule, submoduleKey, submodulesIn } from '../git/gitmodules.ts';
import type { BareRepo } from '../hub/bare-repo.ts';
import type { Environment } from '../process/program.ts';
import { importLfsObjects } from './lfs-exchange.ts';
import { fetchRefs, listRefs, publicAddress, selectRefs } from './refs.ts';
import { fetchInto, GIT_URL, userGit } from './source.ts';

export interface Parent {
  commit: string;
  /** What relative URLs start from. */
  url: string;
  /** The user's own copy of it, if there is one. */
  local: string | null;
  key: string;
  /** Its folder in a worktree. */
  path: string;
}

/** `host:path` with no user, as an entry in `~/.ssh/config` allows. */
const SSH_ALIAS = /^\w[\w.-]*:(?![:/])/;
const isOnThisMachine = (url: string): boolean => isAbsolute(url) || url.startsWith('file:');

/** The ways in which a repository can fail to be had. Anything else is a fault of the server's. */
export const isUnavailable = (error: unknown): error is Error =>
  error instanceof GitError || error instanceof MusterError || error instanceof TimedOut;

export class SubmoduleImport {
  readonly submodules: CloneInfo['submodules'];
  readonly commits: string[] = [];
  readonly warnings: TeamWarning[] = [];
  readonly #hub: BareRepo;
  readonly #userEnv: Environment;
  readonly #reach: Source['reach'];

  /** The `earlier` ones stay, since agents may still be at a commit that has them. */
  constructor(hub: BareRepo, userEnv: Environment, earlier: CloneInfo['submodules'], reach: Source['reach']) {
    this.submodules = { ...earlier };
    this.#hub = hub;
    this.#userEnv = userEnv;
    this.#reach = reach;
  }

  async addThoseOf(parent: Parent): Promise<void> {
    for (const submodule of await submodulesIn(this.#hub.git, parent.commit)) {
      if (submodule.commit === undefined) continue;
      await this.#add(parent, submodule, submodule.commit).catch((error: unknown) => {
        if (!isUnavailable(error)) throw error;
        const message = `This submodule could not be fetched, so its folder is empty. ${error.message}`;
        this.warnings.push({ source: join(parent.path, submodule.path), message });
      });
    }
  }

  async #add(parent: Parent, submodule: Submodule, commit: string): Promise<void> {
    const { name } = submodule;
    const own = parent.local === null ? null : userGit(this.#userEnv, parent.local);
    const ownSetting = async (field: string): Promise<string | null> =>
      (await own?.ask(['config', `submodule.${name}.${field}`])) ?? null;
    const update = await ownSetting('update');
    const ownUrl = await ownSetting('url');
    // What the server's own checkout has set up counts as a part of the repository that the admin gave.
    const reach = ownUrl === null ? this.#reach : undefined;
    const local = reach ? null : await this.#localCopy(parent, submodule);
    if (local === null && (update === null ? submodule.isOff : update === 'none')) return;

    const named = ownUrl ?? resolveSubmoduleUrl(submodule.url ?? '', parent.url);
    const url = reach ? findRepo(reach, named) : named;
    const [key, path] = [submoduleKey(parent.key, name), join(parent.path, submodule.path)];
    if (url === undefined) {
      if (await this.#earlier(key, commit)) return;
      throw new MusterError('forbidden', `${publicAddress(named)} is not among the token's repositories.`);
    }
    const location = local !== null && (await userGit(this.#userEnv, local).hasCommit(commit)) ? local : url;
    if (location === url) assertFetchable(url, ownUrl !== null || isOnThisMachine(parent.url));
    // A plain path here stands for a remote, and not for a clone of the user's.
    const from = location === url && isAbsolute(url) ? `file://${url.replaceAll('%', '%25')}` : location;
    const info = await this.#fetch(from, commit).catch(async (error: unknown) => {
      const earlier = isUnavailable(error) && (await this.#earlier(key, commit));
      if (earlier) return earlier;
      throw error;
    });

    this.submodules[key] = { ...info, remotes: { origin: publicAddress(url) } };
    this.commits.push(commit);
    const peer = { hub: this.#hub, location: from, trusted: this.#reach ? null : commit, userEnv: this.#userEnv };
    await importLfsObjects(peer, commit).catch((error: unknown) => {
      if (!isUnavailable(error)) throw error;
      this.warnings.push({ source: path, message: error.message });
    });
    await this.addThoseOf({ commit, url, local, key, path });
  }

  /** A sync that does not move a submodule loses nothing when its remote is away, or no longer the person's. */
  async #earlier(key: string, commit: string): Promise<RepositoryInfo | undefined> {
    const earlier = this.submodules[key];
    return earlier && (await this.#hub.git.hasCommit(commit)) ? earlier : undefined;
  }

  async #localCopy({ local }: Parent, { name, path }: Submodule): Promise<string | null> {
    if (local === null) return null;
    if (existsSync(join(local, path, '.git'))) return join(local, path);
    // The main checkout's copy also serves a linked one, and outlives `git submodule deinit`.
    const gitDir = await userGit(this.#userEnv, local).ask(['rev-parse', '--git-common-dir']);
    const kept = resolve(local, gitDir ?? '.git', 'modules', name);
    return existsSync(kept) ? kept : null;
  }

  /** With all of its remote's branches, as `git submodule update` gets them, so that an agent can move it. */
  async #fetch(from: string, commit: string): Promise<Omit<RepositoryInfo, 'remotes'>> {
    const refs = selectRefs(await listRefs(from, this.#userEnv), (name) => name.startsWith('refs/remotes/origin/'));
    const info = await fetchRefs(this.#hub, from, refs, this.#userEnv);
    await fetchInto(this.#hub, from, [commit], this.#userEnv);
    return info;
  }
}

/** As in git, a repository from elsewhere may not name one on this machine. */
function assertFetchable(url: string, mayBeLocal: boolean): void {
  if (isOnThisMachine(url) ? mayBeLocal : GIT_URL.test(url) || SSH_ALIAS.test(url)) return;
  throw new MusterError('invalid_repo', `Muster does not fetch a submodule from "${publicAddress(url)}".`);
}
