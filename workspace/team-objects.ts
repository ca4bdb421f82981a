import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { BareRepo, teamRef } from './bare-repo.ts';
import { configEnv, Git, GitError } from './git.ts';
import type { Layout } from './layout.ts';

/** A team's git objects as a worker has them: the hub itself, or a mirror of it. */
export interface TeamObjects {
  readonly repo: BareRepo;
  readonly objectFormat: string;
  /** Makes these commits of the hub readable in `repo`. */
  fetch(commits: string[], signal: AbortSignal): Promise<void>;
  /** Puts a commit of `repo` in the hub, under a ref of the team. */
  save(ref: string, commit: string, signal: AbortSignal): Promise<void>;
}

export interface TeamAddress {
  id: string;
  name: string;
  hub: string;
  source: { objectFormat: string };
}

export interface HubServer {
  url: string;
  token: string;
  /** Told once when a push has to wait, and why. */
  onDelay(cause: HubUnreachable): void;
}

/** The hub is out of reach for now. Work that needs it waits, and is not given up. */
export class HubUnreachable extends Error {}

export function directObjects(layout: Layout, team: TeamAddress): TeamObjects {
  const repo = new BareRepo(layout.hub(team.hub));
  return {
    repo,
    objectFormat: team.source.objectFormat,
    async fetch() {
      if (existsSync(repo.dir)) return;
      throw new HubUnreachable(
        `There is no hub at ${repo.dir}. A worker needs MUSTER_URL, or the server's data directory.`,
      );
    },
    save: (ref, commit) => repo.setRefs({ [teamRef(team.id, ref)]: commit }),
  };
}

const PUSH_PATIENCE_MS = 120_000;
const SERVER_AWAY =
  /unable to access|RPC failed|hung up|early EOF|unexpected disconnect|Connection (reset|refused)|error: 5\d\d|Authentication failed|could not read Username/i;
/** The server answers but cannot write, as when its disk is full. It does not always pass on why. */
const HUB_UNWRITABLE =
  /No space left|quota exceeded|diskspace|unable to (create temporary|migrate|write)|couldn't write/i;
const REF_LOCKED = /cannot lock ref/;

export function mirroredObjects(layout: Layout, team: TeamAddress, server: HubServer): TeamObjects {
  const repo = new BareRepo(layout.mirror(team.hub));
  const url = `${server.url.replace(/\/+$/, '')}/git/${team.name}`;
  const settings = {
    'http.extraHeader': `Authorization: Bearer ${server.token}`,
    // A server that has frozen must not hold a transfer for ever.
    'http.lowSpeedLimit': '1',
    'http.lowSpeedTime': '30',
  };
  const remote = Git.isolated({ GIT_DIR: repo.dir, ...configEnv(Object.entries(settings)) });
  const asOutage = (error: unknown): unknown =>
    error instanceof GitError && SERVER_AWAY.test(error.message)
      ? new HubUnreachable(`The server at MUSTER_URL is out of reach. ${error.message}`)
      : error;

  async function push(ref: string, commit: string, signal: AbortSignal): Promise<void> {
    try {
      await remote.run(['push', '--quiet', '--no-thin', url, `+${commit}:${ref}`], { signal });
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      if (HUB_UNWRITABLE.test(error.message))
        throw new HubUnreachable(`The server cannot write to its hub. Its disk may be full. ${error.message}`);
      // A server that was killed can leave a ref locked for good. The ref only keeps the commit, so another will do.
      if (REF_LOCKED.test(error.message) && !ref.endsWith(commit)) return push(`${ref}-${commit}`, commit, signal);
      throw asOutage(error);
    }
  }

  return {
    repo,
    objectFormat: team.source.objectFormat,
    async fetch(commits, signal) {
      await repo.create(team.source.objectFormat);
      const wanted = [...new Set(commits)];
      // A commit alone is not enough: a fetch that was killed may have left it without its files.
      if ((await repo.git.ask(['rev-list', '--objects', '--quiet', ...wanted, '--not', '--all'])) !== null) return;
      const refspecs = wanted.map((commit) => `+${commit}:${teamRef(team.id, `refs/fetched/${commit}`)}`);
      await repo.fetch(url, refspecs, remote, signal).catch((error: unknown) => Promise.reject(asOutage(error)));
    },
    // Giving up would throw away the result of a command that cannot be run again, so it outwaits a restart.
    async save(ref, commit, signal) {
      await repo.setRefs({ [teamRef(team.id, ref)]: commit });
      const deadline = Date.now() + PUSH_PATIENCE_MS;
      for (let tries = 1; ; tries++, await sleep(500, undefined, { signal })) {
        try {
          return await push(ref, commit, signal);
        } catch (error) {
          if (!(error instanceof HubUnreachable) || Date.now() > deadline) throw error;
          if (tries === 1) server.onDelay(error);
        }
      }
    },
  };
}
