import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { TeamObjects } from '../hub/team-objects.ts';
import { lfsFilesIn, oidsAdded, oidsOf } from '../lfs/pointers.ts';
import { LfsStore } from '../lfs/store.ts';
import { withFileBeneath } from '../paths/beneath.ts';

/**
 * The Git LFS objects of one worktree. Git-lfs finds the team's beside the git objects that the tracker borrows, and
 * leaves a copy of all that it reads or writes in the tracker's own store.
 */
export class WorktreeLfs {
  readonly #trackerDir: string;
  readonly #own: LfsStore;
  readonly #objects: TeamObjects;

  constructor(trackerDir: string, objects: TeamObjects) {
    this.#trackerDir = trackerDir;
    this.#own = new LfsStore(join(trackerDir, 'lfs'));
    this.#objects = objects;
  }

  /** Puts the objects of the files that changed between two trees in the hub. Both trees must be in `objects`. */
  async save(from: string, to: string): Promise<void> {
    if (!existsSync(this.#own.root)) return;
    for (const oid of await oidsAdded(this.#objects.repo.git, from, to)) {
      if (!this.#own.has(oid)) continue;
      await withFileBeneath(this.#trackerDir, this.#own.pathOf(oid), { to: 'read' }, (file) =>
        this.#objects.saveLfsObject(oid, file.createReadStream({ autoClose: false })),
      );
    }
    await this.dropCopies();
  }

  /** Only while the tracker's index holds nothing that is not in the hub. */
  dropCopies(): Promise<void> {
    return rm(this.#own.root, { recursive: true, force: true });
  }
}

/** The LFS files that are new in `tree` and whose objects the hub lacks. Nobody could check them out. */
export async function pointersToNothing(objects: TeamObjects, before: string, tree: string): Promise<string[]> {
  const { git, lfs } = objects.repo;
  const files = await lfsFilesIn(git, tree);
  if (files.every(({ oid }) => lfs.has(oid))) return [];
  await objects.fetchLfsObjects(tree);
  const known = oidsOf(await lfsFilesIn(git, before));
  return files.filter(({ oid }) => !lfs.has(oid) && !known.has(oid)).map(({ path }) => path);
}
