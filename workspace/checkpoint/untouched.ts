// A stored file need not survive the trip out of git and back: think of CRLF under `eol=lf`, a stored `$Id: … $`, or
// an attribute that was added or removed later. Git calls such a file modified although nobody has touched it.
import { lstatSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ATTRIBUTE_FILES } from '../git/attributes.ts';
import type { Git } from '../git/git.ts';
import { type RawPath, rawInput, rawList } from '../git/staging.ts';

interface Suspect {
  path: RawPath;
  /** Its blob in the index. */
  id: string;
  indexMode: string;
  mode: string;
}

const MODIFIED_FILE = /^:(100\d+) (100\d+) (\w+) \w+ M$/;

/** Tells the files of a worktree that still hold just what git laid out. */
export class UntouchedFiles {
  readonly #git: Git;
  readonly #root: Buffer;
  readonly #scratch: string;
  #unreadTrees: string[] = [];
  /** Each set of `.gitattributes` files under which files were laid out, as input for `update-index`. */
  readonly #attributeSets = new Set<string>();

  /** `scratch` is a folder that `git` may write to and the agent may not. */
  constructor(git: Git, root: string, scratch: string) {
    this.#git = git;
    this.#root = Buffer.from(`${root}/`);
    this.#scratch = scratch;
  }

  noteLayout(tree: string): void {
    this.#unreadTrees.push(tree);
  }

  /** Those of the `changed` files that must keep their blob. A new mode is staged. */
  async among(changed: RawPath[]): Promise<Set<RawPath>> {
    const suspects = await this.#suspects(new Set(changed));
    if (suspects.length === 0) return new Set();
    const onDisk = await this.#hash(suspects);
    const forms = [suspects.map(({ id }) => id)];
    for (const attributes of await this.#readAttributeSets()) forms.push(await this.#asLaidOut(suspects, attributes));
    const untouched = suspects.filter((_, at) => forms.some((ids) => onDisk[at] && ids[at] === onDisk[at]));
    const newModes = untouched.filter(({ mode, indexMode }) => mode !== indexMode);
    if (newModes.length > 0) await this.#git.run(INDEX_INFO, { stdin: rawInput(newModes.map(indexLine)) });
    return new Set(untouched.map(({ path }) => path));
  }

  async #suspects(changed: Set<RawPath>): Promise<Suspect[]> {
    const fields = rawList(await this.#git.bytes(['diff-files', '-z', '--no-abbrev', '--ignore-submodules']));
    return fields.flatMap((field, at) => {
      const [, indexMode, mode, id] = (at % 2 === 0 && MODIFIED_FILE.exec(field)) || [];
      const path = fields[at + 1];
      if (!indexMode || !mode || !id || !path || !changed.has(path)) return [];
      // Git gives a pipe a file's mode, and reading one would block.
      const stats = lstatSync(Buffer.concat([this.#root, Buffer.from(path, 'latin1')]), { throwIfNoEntry: false });
      return stats?.isFile() ? [{ path, id, indexMode, mode }] : [];
    });
  }

  async #readAttributeSets(): Promise<Set<string>> {
    for (const tree of new Set(this.#unreadTrees)) {
      const empty = await this.#git.run(['mktree'], { stdin: '' });
      const rows = await this.#git.bytes(['diff-tree', '-r', '-z', tree, empty, '--', ATTRIBUTE_FILES]);
      const entries = rows.toString('latin1').replace(/:(\d+) \d+ (\w+) \w+ D\0([^\0]+)/g, '$1 $2\t$3');
      if (entries !== '') this.#attributeSets.add(entries);
    }
    this.#unreadTrees = [];
    return this.#attributeSets;
  }

  /** The hashes of the files as a checkout under `attributes` writes them. */
  async #asLaidOut(files: Suspect[], attributes: string): Promise<string[]> {
    const cwd = join(this.#scratch, 'files');
    const aside = { cwd, env: { GIT_WORK_TREE: cwd, GIT_INDEX_FILE: join(this.#scratch, 'index') } };
    await mkdir(cwd, { recursive: true });
    try {
      const stdin = Buffer.concat([rawInput(files.map(indexLine)), Buffer.from(attributes, 'latin1')]);
      await this.#git.run(INDEX_INFO, { ...aside, stdin });
      // A file that git cannot write out matches nothing.
      await this.#git.attempt(['checkout-index', '--all', '--force'], aside);
      return await this.#hash(files, aside);
    } finally {
      await rm(this.#scratch, { recursive: true, force: true });
    }
  }

  /** The hashes of the bytes on disk. A file that has gone meanwhile, or cannot be read, has an empty one. */
  async #hash(files: Suspect[], where: Parameters<Git['run']>[1] = {}): Promise<string[]> {
    const ids: string[] = [];
    while (ids.length < files.length) {
      const stdin = files.slice(ids.length).map(({ path }) => `"${path.replace(/[^ !#-[\]-~]/g, octal)}"\n`);
      const args = ['hash-object', '--no-filters', '--stdin-paths'];
      const { stdout } = await this.#git.attempt(args, { ...where, stdin: stdin.join('') });
      // Git stops at such a file, and the empty piece after the last newline stands for it.
      for (const id of stdout.toString().split('\n')) ids.push(id);
    }
    return ids;
  }
}

const INDEX_INFO = ['update-index', '--replace', '-z', '--index-info'];
const indexLine = ({ mode, id, path }: Suspect): string => `${mode} ${id}\t${path}`;
const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`;
