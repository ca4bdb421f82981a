import { existsSync } from 'node:fs';
import type { GitObject } from '../git/git-object.ts';
import { addLoose } from '../git/loose-objects.ts';
import type { Layout } from '../layout.ts';
import { BareRepo, teamRef } from './bare-repo.ts';

/** A team's git objects as a worker has them: the hub itself, or a mirror of it. */
export interface TeamObjects {
  readonly repo: BareRepo;
  readonly objectFormat: string;
  /** Makes these commits of the hub readable in `repo`. */
  fetch(commits: string[], signal?: AbortSignal): Promise<void>;
  /** Writes objects to `repo`. */
  add(objects: GitObject[]): Promise<void>;
  /** Puts a commit in `repo` and the hub, under a ref of the team that only this worker moves. */
  save(saving: Saving, signal: AbortSignal): Promise<void>;
  /** Makes the hub's LFS objects for a tree or commit readable in `repo`. */
  fetchLfsObjects(tree: string): Promise<void>;
  /** Puts an LFS object in `repo` and the hub. */
  saveLfsObject(oid: string, content: AsyncIterable<Buffer>): Promise<void>;
}

export interface Saving {
  ref: string;
  commit: string;
  /** All that both lack of the commit. Without them, `repo` must have it whole. */
  newObjects?: GitObject[];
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

export function directObjects(layout: Layout, team: TeamAddress, isDurable: boolean): TeamObjects {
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
    add: (objects) => addLoose(repo.dir, { objects, isDurable }),
    save: ({ ref, commit, newObjects }) =>
      addLoose(repo.dir, { objects: newObjects, ref: { name: teamRef(team.id, ref), commit }, isDurable }),
    fetchLfsObjects: () => Promise.resolve(),
    saveLfsObject: (oid, content) => repo.lfs.add(oid, content),
  };
}
