// A short cut for the checkpoint after Write or Edit. It is made in this process, and gives the tree that
// `git add --all` would. Whatever is out of the ordinary it declines, and leaves to git.

import { isAscii } from 'node:buffer';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { systemCode } from '../../schema/basics/errors.ts';
import type { Snapshot } from '../../schema/teams/files.ts';
import { commitObject, type GitObject, gitObject, MODES, type TreeEntry } from '../git/git-object.ts';
import { unstage } from '../git/staging.ts';
import { foldersAbove, TreeEditor } from '../git/tree-editor.ts';
import { withFileBeneath } from '../paths/beneath.ts';
import { MISSING, signatureAt } from './file-signature.ts';
import { IgnoreRules } from './ignore-rules.ts';
import type { WorktreeParts } from './parts.ts';

const MOST_BYTES = 1_000_000;
/** Git has rules of its own for names that begin like its files', or that some system would take for one of those. */
const PLAIN_NAME = /^(?!\.git(?!hub$)|\.+$)[\w .,+=@$()[\]-]+$/i;

interface Reading {
  /** Null when there is no such file. */
  entry: TreeEntry | null;
  blob?: GitObject;
}

export class QuickCheckpoints {
  readonly ignoreRules: IgnoreRules;
  readonly #parts: WorktreeParts;
  /** The variable lets any test run without the short cut. */
  readonly #isOff = process.env.MUSTER_TEST_CHECKPOINTS === 'git';
  #editor: TreeEditor | null = null;
  /** The paths at which the tracker's index is behind. */
  readonly #unindexed = new Set<string>();

  constructor(parts: WorktreeParts) {
    this.#parts = parts;
    this.ignoreRules = new IgnoreRules(parts.root);
  }

  /** Nothing but `paths` may have changed. The new objects are not stored yet. Null leaves the checkpoint to git. */
  async take(previous: Snapshot, paths: string[]): Promise<{ snapshot: Snapshot; newObjects: GitObject[] } | null> {
    if (this.#isOff || !this.#parts.isPlainFileSystem) return null;
    const editor = await this.#editorFor(previous.tree, paths);
    const readings = editor && (await this.#readAll(paths));
    if (!readings) return null;
    const changed = [...readings].filter(
      ([path, { entry }]) => !isDeepStrictEqual(entry, editor.entryAt(path) ?? null),
    );
    if (changed.length === 0) return { snapshot: previous, newObjects: [] };

    for (const [path] of changed) this.#unindexed.add(path);
    const trees = editor.change(new Map(changed.map(([path, { entry }]) => [path, entry])));
    const { head } = previous;
    const commit = commitObject(this.#parts.objects.objectFormat, editor.id, [head, previous.commit], 'Checkpoint');
    const newObjects = [...changed.flatMap(([, { blob }]) => blob ?? []), ...trees, commit];
    return { snapshot: { commit: commit.id, tree: editor.id, head }, newObjects };
  }

  /** Makes the tracker's index that of `tree`. Must come before git does anything else with it. */
  async catchUpIndex(tree: string): Promise<void> {
    await unstage(this.#parts.tracker, tree, this.#unindexed);
    this.#unindexed.clear();
  }

  async #editorFor(tree: string, paths: string[]): Promise<TreeEditor | null> {
    const { objects, included } = this.#parts;
    const isPlain = (path: string): boolean => path.split('/').every((name) => PLAIN_NAME.test(name));
    if (!paths.every((path) => isPlain(path) && !included.has(path))) return null;
    if (this.#editor?.id !== tree) this.#editor = new TreeEditor(objects.repo.git, objects.objectFormat, tree);
    const editor = this.#editor;
    await editor.open(paths);
    for (const path of paths)
      if (!editor.takesFileAt(path) || (!editor.entryAt(path) && (await this.ignoreRules.mayCover(path)))) return null;
    return editor;
  }

  async #readAll(paths: string[]): Promise<Map<string, Reading> | null> {
    if (await this.#mayBeFiltered(paths)) return null;
    const readings = new Map<string, Reading>();
    let room = MOST_BYTES;
    for (const path of paths) {
      const reading = await this.#read(path, room);
      if (!reading || (reading.blob && this.#mayBeConverted(path, reading.blob.content))) return null;
      room -= reading.blob?.content.length ?? 0;
      readings.set(path, reading);
    }
    return readings;
  }

  /** Null for all but a missing file and a small regular one with no other name. */
  async #read(path: string, room: number): Promise<Reading | null> {
    const { root, objects } = this.#parts;
    try {
      return await withFileBeneath(root, join(root, path), { to: 'read' }, async (file) => {
        const stats = await file.stat();
        if (!stats.isFile() || stats.nlink > 1 || stats.size > room || !(stats.mode & 0o400)) return null;
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(stats.size + 1), { position: 0 });
        if (bytesRead !== stats.size) return null;
        const blob = gitObject(objects.objectFormat, 'blob', buffer.subarray(0, bytesRead));
        return { entry: { mode: stats.mode & 0o100 ? MODES.executable : MODES.file, id: blob.id }, blob };
      });
    } catch (error) {
      if (systemCode(error) === undefined) throw error;
      return systemCode(error) === 'ENOENT' ? { entry: null } : null;
    }
  }

  /** Git LFS stores a pointer in place of a file, however small and plain that is. */
  async #mayBeFiltered(paths: string[]): Promise<boolean> {
    for (const folder of new Set(paths.flatMap(foldersAbove))) {
      const path = join(folder, '.gitattributes');
      if (signatureAt(join(this.#parts.root, path)) === MISSING) continue;
      const attributes = await this.#read(path, MOST_BYTES);
      if (!attributes || attributes.blob?.content.includes('filter=lfs')) return true;
    }
    return false;
  }

  /** Attributes can have git change line ends, the encoding or an `$Id$` on the way in. */
  #mayBeConverted(path: string, content: Buffer): boolean {
    if (isAscii(content) && !['\r', '\0', '$Id'].some((mark) => content.includes(mark))) return false;
    return foldersAbove(path).some(
      (folder) => signatureAt(join(this.#parts.root, folder, '.gitattributes')) !== MISSING,
    );
  }
}
