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
      for (const deadline = Date.now() + PUSH_PATIENCE_MS; ; await sleep(500, undefined, { signal })) {
        const failure = await remote
          .run(['push', '--quiet', '--no-thin', url, `+${commit}:${ref}`], { signal })
          .then(() => null, asOutage);
        if (failure === null) return;
        if (!(failure instanceof HubUnreachable) || Date.now() > deadline) throw failure;
      }
    },
  };
}
