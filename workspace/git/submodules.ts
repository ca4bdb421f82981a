import { readdir, realpath } from 'node:fs/promises';
import { ifCode } from '../../schema/basics/errors.ts';
import type { Git } from './git.ts';

/** A submodule's commit, by its path. */
export type Links = Map<string, string>;

/** The folders that `tree` declares as submodules and yet holds as plain files, unless `before` did so too. */
export async function submodulesWithWork(git: Git, before: string, tree: string): Promise<string[]> {
  const declared = await declaredPaths(git, ['--blob', `${tree}:.gitmodules`]);
  if (declared.length === 0) return [];
  const [old, now] = await Promise.all([entriesOf(git, before, 'tree'), entriesOf(git, tree, 'tree')]);
  return declared.filter((path) => now.has(path) && !old.has(path));
}

/** Null unless it is a real folder, with no link on the way. An agent can write any path in `.gitmodules`. */
export async function entriesOfFolder(folder: string): Promise<string[] | null> {
  const entries = realpath(folder).then((real) => (real === folder ? readdir(folder) : null));
  return entries.catch(ifCode(['ENOENT', 'ENOTDIR', 'ELOOP'], null));
}

export const linksOf = (git: Git, tree: string): Promise<Links> => entriesOf(git, tree, 'commit');

/** Object names by path. With `-d`, git lists folders and submodules and no file. */
async function entriesOf(git: Git, tree: string, type: 'tree' | 'commit'): Promise<Map<string, string>> {
  const rows = await git.list(['ls-tree', '-r', '-d', '-z', tree]);
  return new Map(
    rows.flatMap((row): [string, string][] => {
      const [, kind, name = '', path = ''] = /^\d+ (\w+) (\w+)\t(.*)$/s.exec(row) ?? [];
      return kind === type ? [[path, name]] : [];
    }),
  );
}

export async function declaredPaths(git: Git, from: string[]): Promise<string[]> {
  const rows = await git.ask(['config', '-z', '--no-includes', ...from, '--get-regexp', '^submodule\\..*\\.path$']);
  return (rows ?? '').split('\0').flatMap((row) => (row.includes('\n') ? [row.slice(row.indexOf('\n') + 1)] : []));
}
