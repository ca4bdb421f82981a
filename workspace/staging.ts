import type { Git } from './git.ts';

/**
 * Brings git's index up to date with every file that is not ignored, and says whether anything had changed.
 *
 * Left alone, git takes a nested repository for a submodule: it saves a link and none of the files, or fails when
 * there is no commit yet. But it walks into any folder that the index has an entry under, so each one gets a
 * placeholder, which the same `add` then removes.
 */
export async function stageEverything(git: Git): Promise<boolean> {
  let changed = await listChanges(git);
  if (changed.length === 0) return false;
  const opened = new Set<string>();
  for (;;) {
    const nested = changed.filter((path) => path.endsWith('/') && !opened.has(path));
    if (nested.length === 0) break;
    const empty = await git.run(['hash-object', '-w', '--stdin'], { stdin: '' });
    const stdin = nested.map((folder) => `100644 ${empty}\t${folder}.muster-placeholder\0`).join('');
    await git.run(['update-index', '--replace', '-z', '--index-info'], { stdin });
    for (const folder of nested) opened.add(folder);
    changed = await listChanges(git);
  }
  await git.run(['add', '--all']);
  return true;
}

function listChanges(git: Git): Promise<string[]> {
  return git.list(['ls-files', '-z', '--modified', '--others', '--killed', '--exclude-standard']);
}

/** Stages files that an ignore rule covers but that `tracker`'s index has, as after `git add --force`. */
export async function stageForced(git: Git, tracker: Git, except: ReadonlySet<string> = new Set()): Promise<boolean> {
  const listing = await tracker.ask(['ls-files', '-z', '--cached', '--ignored', '--exclude-standard']);
  const paths = (listing ?? '').split('\0').filter((path) => path !== '' && !except.has(path));
  if (paths.length === 0) return false;
  await git.run(['update-index', '--add', '--remove', '-z', '--stdin'], {
    stdin: paths.map((path) => `${path}\0`).join(''),
  });
  return true;
}

/** An ignore pattern that matches this one path and nothing else. */
export function literalPattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}`;
}
