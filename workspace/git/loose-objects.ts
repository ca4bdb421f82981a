// Adds objects and refs to a repository as git does: each is a file that is written aside and renamed.

import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, fsync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { deflateSync } from 'node:zlib';
import { systemCode } from '../../schema/basics/errors.ts';
import { type GitObject, headerOf } from './git-object.ts';
import { foldersAbove } from './tree-editor.ts';

export interface Addition {
  objects?: readonly GitObject[];
  /**
   * It is moved without git's lock, which a killed process would leave behind. A `pack-refs` at that moment can undo
   * the move, so this is for refs that only keep a commit which the database names too.
   */
  ref?: { name: string; commit: string };
  /** It must survive a loss of power. */
  isDurable?: boolean;
}

/** The files are small, so writing them at once takes less of the event loop than handing them to a thread would. */
export async function addLoose(repoDir: string, { objects = [], ref, isDurable }: Addition): Promise<void> {
  const files = objects.map((object) => ({
    path: join('objects', object.id.slice(0, 2), object.id.slice(2)),
    bytes: deflateSync(Buffer.concat([headerOf(object), object.content]), { level: 1 }),
  }));
  if (ref) files.push({ path: ref.name, bytes: Buffer.from(`${ref.commit}\n`) });

  const drafts: { draft: string; path: string; descriptor: number }[] = [];
  try {
    for (const { path, bytes } of files) {
      // Git's pruning clears away what a crash leaves under such a name.
      const draft = join(repoDir, 'objects', `tmp_obj_${randomUUID()}`);
      const descriptor = openSync(draft, 'wx');
      drafts.push({ draft, path, descriptor });
      writeFileSync(descriptor, bytes);
    }
    if (isDurable) await Promise.all(drafts.map(({ descriptor }) => promisify(fsync)(descriptor)));
    const changedFolders = new Set(drafts.flatMap(({ draft, path }) => moveIn(draft, repoDir, path)));
    if (isDurable) await Promise.all([...changedFolders].map((folder) => syncFolder(join(repoDir, folder))));
  } catch (error) {
    for (const { draft } of drafts) rmSync(draft, { force: true });
    throw error;
  } finally {
    for (const { descriptor } of drafts) closeSync(descriptor);
  }
}

/**
 * Returns the folders that it has changed. Git's upkeep removes empty ones, even one that has just been made.
 * A repository that was removed stays so.
 */
function moveIn(draft: string, repoDir: string, path: string, triesLeft = 3): string[] {
  try {
    renameSync(draft, join(repoDir, path));
    return [dirname(path)];
  } catch (error) {
    if (systemCode(error) !== 'ENOENT' || triesLeft === 0 || !existsSync(draft)) throw error;
    mkdirSync(join(repoDir, dirname(path)), { recursive: true });
    return [...foldersAbove(path).slice(1), ...moveIn(draft, repoDir, path, triesLeft - 1)];
  }
}

export async function syncFolder(path: string): Promise<void> {
  const descriptor = openSync(path, 'r');
  await promisify(fsync)(descriptor).finally(() => closeSync(descriptor));
}
