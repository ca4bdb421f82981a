import { type Git, GitError } from './git.ts';

export const LIST_CHANGES = ['ls-files', '-z', '--modified', '--others', '--killed', '--exclude-standard'];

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

/**
 * Brings git's index up to date with every file that is not ignored, and says whether anything had changed.
 *
 * Left alone, git takes a nested repository for a submodule: it saves a link and none of the files, or fails when
 * there is no commit yet. So each one is opened first.
 *
 * It also fails on a file that it may not read, and passes over such a folder. `unlock` is called to mend that.
 */
export async function stageEverything(git: Git, { unlock, add }: Staging = {}): Promise<boolean> {
  async function run(args: string[]): Promise<Buffer> {
    const result = await git.attempt(args);
    if (unlock && result.stderr.includes('Permission denied')) return unlock().then(() => git.bytes(args));
    if (result.exitCode !== 0) throw new GitError(args, result);
    return result.stdout;
  }
  const listChanges = async (): Promise<RawPath[]> => rawList(await run(LIST_CHANGES));

  let changed = await listChanges();
  if (changed.length === 0) return false;
  const opened = new Set<string>();
  for (;;) {
    const nested = changed.map(readable).filter((path) => path.endsWith('/') && !opened.has(path));
    if (nested.length === 0) break;
    await openFolders(git, nested);
    for (const folder of nested) opened.add(folder);
    changed = await listChanges();
  }
  const addAll = (): Promise<Buffer> => run(['add', '--all']);
  await (add ? add(changed, addAll) : addAll());
  return true;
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
 * `added` includes files that are missing for now.
 */
export async function followIgnored(
  git: Git,
  model: Git,
  except: ReadonlySet<string> = new Set(),
): Promise<{ added: string[]; dropped: string[] }> {
  const list = ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'];
  const [tracked, listing] = await Promise.all([git.list(list), model.ask(list)]);
  if (listing === null) return { added: [], dropped: [] };
  const wanted = new Set(listing.split('\0').slice(0, -1));
  const dropped = tracked.filter((path) => !wanted.has(path) && !except.has(path));
  const known = new Set([...tracked, ...except]);
  const added = [...wanted].filter((path) => !known.has(path));
  await updateIndex(git, ['--force-remove'], dropped);
  // One at a time if need be: git refuses, rightly, a path that has become a folder or lies beyond a link.
  const add = (paths: string[]): Promise<string | null> =>
    git.ask(['update-index', '--add', '--remove', '-z', '--stdin'], { stdin: nulTerminated(paths) });
  if (added.length > 0 && (await add(added)) === null) for (const path of added) await add([path]);
  return { added, dropped };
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
