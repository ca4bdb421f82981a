import type { Git } from './git.ts';

/** Which of `texts`, each a single line, stand in some file of the commit. They go to git as input, not as arguments. */
export async function textsInCommit(git: Git, commit: string, texts: string[]): Promise<string[]> {
  if (texts.length === 0) return [];
  const args = ['--fixed-strings', '--text', '--only-matching', '-h', '-f', '-', commit];
  const printed = new Set((await git.grep(args, { stdin: texts })).split('\n'));
  const found = texts.filter((text) => printed.has(text));
  if (found.length === 0) return [];
  // Where two overlap, git prints only one.
  const others = texts.filter((text) => !printed.has(text));
  return [...found, ...(await textsInCommit(git, commit, others))];
}

/** The files of the commit that have one of `texts`. */
export async function pathsContaining(git: Git, commit: string, texts: string[]): Promise<string[]> {
  const args = ['--fixed-strings', '--text', '--files-with-matches', '-z', '-f', '-', commit];
  const rows = await git.grep(args, { stdin: texts });
  return rows.split('\0').flatMap((row) => row.slice(commit.length + 1) || []);
}
