import { basename, dirname } from 'node:path/posix';
import type { Git } from './git.ts';
import { type GitObject, MODES, parseTree, type Tree, type TreeEntry, treeObject } from './git-object.ts';

const ROOT = '.';

/** The folders above a path, outermost first. */
export const foldersAbove = (path: string): string[] =>
  path === ROOT ? [] : [...foldersAbove(dirname(path)), dirname(path)];

/** Puts files in a tree. It reads only the folders above each, and keeps those for the next change. */
export class TreeEditor {
  readonly #git: Git;
  readonly #format: string;
  readonly #folders = new Map<string, Tree>();
  #id: string;

  constructor(git: Git, format: string, id: string) {
    this.#git = git;
    this.#format = format;
    this.#id = id;
  }

  get id(): string {
    return this.#id;
  }

  /** Must come before anything else is asked about this path, which is ASCII and has no line break. */
  async open(path: string): Promise<void> {
    const unread = foldersAbove(path).filter((folder) => this.#isUnread(folder));
    if (unread.length === 0) return;
    const stdin = unread.map((folder) => `${this.#id}:${folder === ROOT ? '' : folder}\n`).join('');
    let rest = await this.#git.bytes(['cat-file', '--batch'], { stdin });
    for (const folder of unread) {
      const start = rest.indexOf('\n') + 1;
      const [, type, size] = /^[0-9a-f]+ (\w+) (\d+)\n$/.exec(rest.toString('latin1', 0, start)) ?? [];
      if (type === 'tree')
        this.#folders.set(folder, parseTree(this.#format, rest.subarray(start, start + Number(size))));
      rest = rest.subarray(size === undefined ? start : start + Number(size) + 1);
    }
    const lost = unread.find((folder) => this.#isUnread(folder));
    if (lost) throw new Error(`The folder ${lost} of the tree ${this.#id} is not in the repository.`);
  }

  #isUnread(folder: string): boolean {
    if (this.#folders.has(folder)) return false;
    return folder === ROOT || this.#isUnread(dirname(folder)) || this.entryAt(folder)?.mode === MODES.folder;
  }

  entryAt(path: string): TreeEntry | undefined {
    return this.#folders.get(dirname(path))?.get(basename(path));
  }

  /** Whether the path is a regular file, or could be added as one with no other entry giving way. */
  takesFileAt(path: string): boolean {
    const isOr = (place: string, ...modes: string[]): boolean =>
      [undefined, ...modes].includes(this.entryAt(place)?.mode);
    const folders = foldersAbove(path).slice(1);
    return isOr(path, MODES.file, MODES.executable) && folders.every((folder) => isOr(folder, MODES.folder));
  }

  /** Returns the new trees, innermost first. */
  put(path: string, entry: TreeEntry): GitObject[] {
    const folder = dirname(path);
    const tree: Tree = this.#folders.get(folder) ?? new Map();
    this.#folders.set(folder, tree.set(basename(path), entry));
    const object = treeObject(this.#format, tree);
    if (folder !== ROOT) return [object, ...this.put(folder, { mode: MODES.folder, id: object.id })];
    this.#id = object.id;
    return [object];
  }
}
