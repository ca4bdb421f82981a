// The usual checkpoint: a few ordinary files have changed. It is made in this process, and gives the tree that
// `git add --all` would. Whatever is out of the ordinary it declines, and leaves to git.
import { isAscii } from 'node:buffer';
import { type BigIntStats, lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { systemCode } from '../../schema/basics/errors.ts';
import type { Git } from '../git/git.ts';
import { type GitObject, gitObject, MODES, type TreeEntry } from '../git/git-object.ts';
import { LIST_CHANGES } from '../git/staging.ts';
import { foldersAbove, TreeEditor } from '../git/tree-editor.ts';
import type { TeamObjects } from '../hub/team-objects.ts';
import { withFileBeneath } from '../paths/beneath.ts';
import { IgnoreRules } from './ignore-rules.ts';

const MOST = { files: 100, bytes: 1_000_000 };
/** Git has rules of its own for names that begin like its files', or that some system would take for one of those. */
const PLAIN_NAME = /^(?!\.git(?!hub$)|\.+$)[\w .,+=@$()[\]-]+$/i;
/** A file's times move in ticks, so one that has just changed can change again and look the same. */
const TICK_MS = 20;
export const MISSING = 'missing';

/** What moves with the agent's HEAD, its index and its own ignore rules. */
const AGENT_GIT_FILES = ['HEAD', 'index', 'logs/HEAD']
  .map((name) => `worktrees/files/${name}`)
  .concat('refs/heads/work', 'config', 'info/exclude');

export interface QuickTree {
  tree: string;
  objects: GitObject[];
}

interface Reading {
  /** Null when there is no such file. */
  entry: TreeEntry | null;
  blob?: GitObject;
  signature: string | null;
}

export class QuickCheckpoints {
  readonly ignoreRules: IgnoreRules;
  readonly #dir: string;
  readonly #root: string;
  readonly #tracker: Git;
  readonly #objects: TeamObjects;
  readonly #included: ReadonlySet<string>;
  #editor: TreeEditor | null = null;
  /** The paths at which the tracker's index is behind, each with the signature of the file that was saved. */
  readonly #unindexed = new Map<string, string | null>();
  /** The agent's repository and the ignore files, as they were when git last took a checkpoint. */
  #surroundings: string | null = null;
  #watchedIgnored: string[] = [];

  constructor(dir: string, tracker: Git, objects: TeamObjects, included: ReadonlySet<string>) {
    this.#dir = dir;
    this.#root = join(dir, 'files');
    this.#tracker = tracker;
    this.#objects = objects;
    this.#included = included;
    this.ignoreRules = new IgnoreRules(this.#root);
  }

  /** The tree after a file tool, which has changed nothing but `paths`. */
  async afterWrites(tree: string, paths: string[]): Promise<QuickTree | null> {
    const editor = await this.#editorFor(tree, paths);
    if (!editor) return null;
    for (const path of paths) if (!editor.entryAt(path) && (await this.ignoreRules.mayCover(path))) return null;
    return this.#save(editor, paths);
  }

  /** The tree after a command. If there is none, git must take the checkpoint now. */
  async afterCommand(tree: string): Promise<QuickTree | null> {
    // An ignore file that ignores itself is listed too.
    const { exitCode, stdout, stderr } = await this.#tracker.attempt([...LIST_CHANGES, '--exclude=!.gitignore']);
    const listed = stdout.toString().split('\0').slice(0, -1);
    const isIgnoreFile = (path: string): boolean => basename(path) === '.gitignore';
    const before = this.#surroundings;
    const ignoreFiles = listed.filter(isIgnoreFile);
    this.noteSurroundings(ignoreFiles);
    if (exitCode !== 0 || stderr !== '' || before !== this.#surroundings) return null;
    const exists = (path: string): boolean => signatureAt(join(this.#root, path)) !== MISSING;
    if (!ignoreFiles.every(exists) || this.#watchedIgnored.some(exists)) return null;

    const suspects = new Set([...listed.filter((path) => !isIgnoreFile(path)), ...this.#unindexed.keys()]);
    if (suspects.size > MOST.files) return null;
    const paths = [...suspects].filter((path) => this.#unindexed.get(path) !== signatureAt(join(this.#root, path)));
    const editor = await this.#editorFor(tree, paths);
    return editor && this.#save(editor, paths);
  }

  noteSurroundings(ignoreFiles: string[] = []): void {
    const paths = [
      ...AGENT_GIT_FILES.map((path) => join(this.#dir, 'repo.git', path)),
      ...ignoreFiles.map((path) => join(this.#root, path)),
    ];
    this.#surroundings = paths.map(signatureAt).join();
  }

  /** Ignored files that the agent's git tracks and the tracker may not. Should one come back, no listing would show it. */
  watchIgnored(paths: string[]): void {
    this.#watchedIgnored = paths;
  }

  forgetSurroundings(): void {
    this.#surroundings = null;
  }

  /** Makes the tracker's index that of `tree`. Must come before git does anything else with it. */
  async catchUpIndex(tree: string): Promise<void> {
    if (this.#unindexed.size === 0) return;
    await this.#tracker.run(['read-tree', '--reset', tree]);
    await this.#tracker.run(['update-index', '-q', '--refresh']);
    this.#unindexed.clear();
  }

  async #editorFor(tree: string, paths: string[]): Promise<TreeEditor | null> {
    const isPlain = (path: string): boolean => path.split('/').every((name) => PLAIN_NAME.test(name));
    if (!paths.every((path) => isPlain(path) && !this.#included.has(path))) return null;
    const { repo, objectFormat } = this.#objects;
    const editor = this.#editor?.id === tree ? this.#editor : new TreeEditor(repo.git, objectFormat, tree);
    this.#editor = editor;
    await editor.open(paths);
    return paths.every((path) => editor.takesFileAt(path)) ? editor : null;
  }

  async #save(editor: TreeEditor, paths: string[]): Promise<QuickTree | null> {
    if (await this.#mayBeFiltered(paths)) return null;
    const readings = new Map<string, Reading>();
    let room = MOST.bytes;
    for (const path of paths) {
      const reading = await this.#read(path, room);
      if (!reading || (reading.blob && this.#mayBeConverted(path, reading.blob.content))) return null;
      room -= reading.blob?.content.length ?? 0;
      readings.set(path, reading);
    }
    const changes = new Map<string, TreeEntry | null>();
    const blobs: GitObject[] = [];
    for (const [path, { entry, blob, signature }] of readings) {
      this.#unindexed.set(path, signature);
      const old = editor.entryAt(path);
      if (old?.id === entry?.id && old?.mode === entry?.mode) continue;
      changes.set(path, entry);
      if (blob) blobs.push(blob);
    }
    const trees = editor.change(changes);
    return { tree: editor.id, objects: [...blobs, ...trees] };
  }

  /** Null for all but a missing file and a small regular one with no other name. */
  async #read(path: string, room: number): Promise<Reading | null> {
    try {
      return await withFileBeneath(this.#root, join(this.#root, path), { to: 'read' }, async (file) => {
        const stats = await file.stat({ bigint: true });
        if (!stats.isFile() || stats.nlink > 1 || stats.size > room || !(stats.mode & 0o400n)) return null;
        const hasFineTimes = stats.ctimeNs % 1_000_000_000n !== 0n;
        const signature = hasFineTimes && Date.now() - Number(stats.ctimeMs) > TICK_MS ? signatureOf(stats) : null;
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(Number(stats.size) + 1), { position: 0 });
        if (bytesRead !== Number(stats.size)) return null;
        const blob = gitObject(this.#objects.objectFormat, 'blob', buffer.subarray(0, bytesRead));
        return { entry: { mode: stats.mode & 0o100n ? MODES.executable : MODES.file, id: blob.id }, blob, signature };
      });
    } catch (error) {
      if (systemCode(error) === undefined) throw error;
      return systemCode(error) === 'ENOENT' ? { entry: null, signature: null } : null;
    }
  }

  /** Git LFS stores a pointer in place of a file, however small and plain that is. */
  async #mayBeFiltered(paths: string[]): Promise<boolean> {
    for (const folder of new Set(paths.flatMap(foldersAbove))) {
      const path = join(folder, '.gitattributes');
      if (signatureAt(join(this.#root, path)) === MISSING) continue;
      const attributes = await this.#read(path, MOST.bytes);
      if (!attributes || attributes.blob?.content.includes('filter=lfs')) return true;
    }
    return false;
  }

  /** Attributes can have git change line ends, the encoding or an `$Id$` on the way in. */
  #mayBeConverted(path: string, content: Buffer): boolean {
    if (isAscii(content) && !['\r', '\0', '$Id'].some((mark) => content.includes(mark))) return false;
    return foldersAbove(path).some((folder) => signatureAt(join(this.#root, folder, '.gitattributes')) !== MISSING);
  }
}

const signatureOf = ({ ino, size, mode, ctimeNs }: BigIntStats): string => `${ino} ${size} ${mode} ${ctimeNs}`;

export function signatureAt(path: string): string {
  try {
    const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
    return stats ? signatureOf(stats) : MISSING;
  } catch (error) {
    const code = systemCode(error);
    if (code === undefined) throw error;
    return code;
  }
}
