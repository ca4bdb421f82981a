import type { ProgramResult } from '../process/spawn.ts';
import { type Git, GitError, nulSeparated } from './git.ts';

const LIST_CHANGES = ['ls-files', '-z', '--modified', '--others', '--killed', '--exclude-standard'];
/** The files that are tracked although an ignore rule covers them. */
export const LIST_FORCED = ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'];

/** A path with one character for each byte, so that a name that is not UTF-8 can go back to git. */
export type RawPath = string;

export const rawList = (output: Buffer): RawPath[] => output.toString('latin1').split('\0').slice(0, -1);
export const rawInput = (lines: RawPath[]): Buffer => Buffer.from(nulTerminated(lines), 'latin1');
export const readable = (path: RawPath): string => Buffer.from(path, 'latin1').toString();

interface Staging {
  unlock?(): Promise<unknown>;
  /** Stages the changed files. It may hand them all on to `addAll`, which fails if git refuses one. */
  add?(changed: RawPath[], addAll: () => Promise<unknown>): Promise<unknown>;
}

export interface Staged {
  hasChanged: boolean;
  /** What `LIST_FORCED` gave beforehand. Staging adds none. */
  forced: string[];
}

/**
 * Brings git's index up to date with every file that is not ignored.
 *
 * Left alone, git takes a nested repository for a submodule: it saves a link and none of the files, or fails when
 * there is no commit yet. So each one is opened first.
 *
 * It also fails on a file that it may not read, and passes over such a folder. `unlock` is called to mend that.
 */
export async function stageEverything(git: Git, { unlock, add }: Staging = {}): Promise<Staged> {
  async function outputOf(args: string[], result: ProgramResult): Promise<Buffer> {
    if (unlock && result.stderr.includes('Permission denied')) return unlock().then(() => git.bytes(args));
    if (result.exitCode !== 0) throw new GitError(args, result);
    return result.stdout;
  }
  const run = async (args: string[]): Promise<Buffer> => outputOf(args, await git.attempt(args));

  const [changes, forcedFiles] = await git.attemptEach(LIST_CHANGES, LIST_FORCED);
  let changed = rawList(await outputOf(LIST_CHANGES, changes));
  const forced = nulSeparated(await outputOf(LIST_FORCED, forcedFiles));
  if (changed.length === 0) return { hasChanged: false, forced };
  const opened = new Set<string>();
  for (;;) {
    const nested = changed.map(readable).filter((path) => path.endsWith('/') && !opened.has(path));
    if (nested.length === 0) break;
    await openFolders(git, nested);
    for (const folder of nested) opened.add(folder);
    changed = rawList(await run(LIST_CHANGES));
  }
  const addAll = (): Promise<Buffer> => run(['add', '--all']);
  await (add ? add(changed, addAll) : addAll());
  return { hasChanged: true, forced };
}

/** Git walks into any folder that the index has an entry under. The next `add` removes this placeholder again. */
export async function openFolders(git: Git, folders: string[]): Promise<void> {
  const empty = await git.run(['hash-object', '-w', '--stdin'], { stdin: '' });
  const stdin = folders.map((folder) => `100644 ${empty}\t${folder}.muster-placeholder\0`).join('');
  await git.run(['update-index', '--replace', '-z', '--index-info'], { stdin });
}

/**
 * Of the files that an ignore rule covers, makes `git` track just those that `model` does. That takes in what
 * `git add --force` added, and lets go of what `git rm --cached` removed or a new rule has come to cover.
 */
export async function followIgnored(git: Git, model: Git, except: ReadonlySet<string> = new Set()): Promise<void> {
  const [forced, wanted] = await Promise.all([git.list(LIST_FORCED), model.attempt(LIST_FORCED)]);
  await matchForced(git, forced, wanted, except);
}

/** The same, given what `LIST_FORCED` says in each. True if the index may have changed. */
export async function matchForced(
  git: Git,
  forced: string[],
  inModel: ProgramResult,
  except: ReadonlySet<string>,
): Promise<boolean> {
  if (inModel.exitCode !== 0) return false;
  const wanted = new Set(nulSeparated(inModel.stdout));
  const dropped = forced.filter((path) => !wanted.has(path) && !except.has(path));
  const known = new Set([...forced, ...except]);
  const added = [...wanted].filter((path) => !known.has(path));
  await updateIndex(git, ['--force-remove'], dropped);
  // One at a time if need be: git refuses, rightly, a path that has become a folder or lies beyond a link.
  const add = (paths: string[]): Promise<string | null> =>
    git.ask(['update-index', '--add', '--remove', '-z', '--stdin'], { stdin: nulTerminated(paths) });
  if (added.length > 0 && (await add(added)) === null) for (const path of added) await add([path]);
  return added.length + dropped.length > 0;
}

/** Puts the index's entries for `paths` back to what they are in `tree`. */
export async function unstage(git: Git, tree: string, paths: Iterable<string>): Promise<void> {
  const stdin = nulTerminated(paths);
  if (stdin === '') return;
  await git.run(['reset', '--quiet', '--pathspec-from-file=-', '--pathspec-file-nul', tree], {
    stdin,
    env: { GIT_LITERAL_PATHSPECS: '1' },
  });
}

export async function updateIndex(git: Git, flags: string[], paths: string[]): Promise<void> {
  if (paths.length > 0) await git.run(['update-index', ...flags, '-z', '--stdin'], { stdin: nulTerminated(paths) });
}

export const nulTerminated = (paths: Iterable<string>): string => [...paths].map((path) => `${path}\0`).join('');

/** An ignore pattern that matches this one path and nothing else. */
export function literalPattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}`;
}
