import { readFile, stat } from 'node:fs/promises';
import { dirname, join, posix, resolve } from 'node:path';
import { describeError, systemCode } from '../../../schema/basics/errors.ts';
import { PROJECT_FILE_LIMITS } from '../../../schema/project/project-files.ts';
import { readBlobs } from '../../git/blobs.ts';
import type { Git } from '../../git/git.ts';
import { type Folder, folderInCommit, folderOnDisk, resolvePaths, type Wanted } from './folder.ts';

const { fileBytes, folderBytes } = PROJECT_FILE_LIMITS;
const LISTING_BYTES = 4 * 1024 * 1024;

/** A file's bytes, or why they cannot be had. Null where there is no such file. */
export type Content = Buffer | string | null;

/** Files that are read by name, within bounds: a commit's, or the user's own. */
export interface FileTree {
  /** Where a path that is written in the file `from` leads. Null when that is out of the tree. */
  locate(path: string, from: string): string | null;
  read(paths: string[]): Promise<Content[]>;
  folder(root: string, wanted?: Wanted): Promise<Folder>;
}

/** Says why a file of some size is not to be read, and otherwise counts it. */
function sizeGuard(): (size: number) => string | null {
  let room: number = folderBytes;
  return (size) => {
    if (size > fileBytes) return `it is over ${fileBytes} bytes`;
    if (size > room) return `${folderBytes} bytes of such files have been read already`;
    room -= size;
    return null;
  };
}

const BAD_LINKS: Record<string, string> = {
  symlink: 'it is a link that leads out of the repository',
  dangling: 'it is a link to nothing',
  loop: 'it is a link to nothing',
};

/** Reads git's objects and never the disk, so nothing in the commit can reach outside it. */
export function treeOfCommit(git: Git, commit: string): FileTree {
  const refusal = sizeGuard();
  return {
    locate(path, from) {
      const target = posix.join(posix.dirname(from), path);
      return /^[/~]/.test(path) || /^\.\.?(\/|$)/.test(target) ? null : target;
    },
    async read(paths) {
      const targets = await resolvePaths(git, commit, paths);
      const problems = targets.map(({ kind, size }) => (kind === 'blob' ? refusal(size) : BAD_LINKS[kind]));
      const readable = targets.filter(({ kind }, index) => kind === 'blob' && !problems[index]);
      const blobs = await readBlobs(
        git,
        readable.map(({ id }) => id),
      );
      return targets.map(({ id }, index) => problems[index] ?? blobs.get(id) ?? null);
    },
    folder: (root, wanted) => folderInCommit(git, commit, root, wanted),
  };
}

/** The user wrote these files, so they may name any other that the server can read. */
export function treeOnDisk(home: string): FileTree {
  const refusal = sizeGuard();
  async function readOne(path: string): Promise<Content> {
    try {
      const facts = await stat(path);
      return facts.isFile() ? (refusal(facts.size) ?? (await readFile(path))) : null;
    } catch (error) {
      return ['ENOENT', 'ENOTDIR'].includes(systemCode(error) ?? '') ? null : describeError(error);
    }
  }
  return {
    locate: (path, from) => (path.startsWith('~/') ? join(home, path.slice(2)) : resolve(dirname(from), path)),
    async read(paths) {
      const contents = [];
      for (const path of paths) contents.push(await readOne(path));
      return contents;
    },
    folder: folderOnDisk,
  };
}

/** By the length of an object's id. */
const EMPTY_TREES: Record<number, string> = {
  40: '4b825dc642cb6eb9a060e54bf8d69288fbee4904',
  64: '6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321',
};

/** The paths in a commit that match git pathspecs. `ls-tree` takes no globs, and would list a whole repository. */
export async function listPaths(
  git: Git,
  commit: string,
  pathspecs: string[],
): Promise<{ paths: string[]; truncated: boolean }> {
  const args = ['diff-tree', '-r', '-z', '--name-only', EMPTY_TREES[commit.length] ?? '', commit, '--', ...pathspecs];
  const { stdout, stderr, exitCode, truncated } = await git.attempt(args, { maxBytes: LISTING_BYTES });
  if (!truncated && exitCode !== 0) throw new Error(`The files of ${commit} cannot be listed: ${stderr}`);
  const paths = stdout.toString().split('\0').slice(0, -1);
  // Paths are later given to git one a line.
  return { paths: paths.filter((path) => !/[\r\n]/.test(path)), truncated };
}
