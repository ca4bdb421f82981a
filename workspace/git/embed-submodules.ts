import { posix } from 'node:path';
import type { Git } from './git.ts';
import { submodulesIn } from './gitmodules.ts';

/**
 * The files of `commit` as a checkout shows them: a tree in which each submodule that the hub has is a plain folder.
 * It is for reading project files, which may be in one, or be links into one. With no submodule it is `commit`.
 */
export async function withSubmodulesEmbedded(git: Git, commit: string): Promise<string> {
  let result = commit;
  for (const { path, commit: link } of await submodulesIn(git, commit)) {
    if (!link || !(await git.hasCommit(link))) continue;
    const inner = await git.run(['rev-parse', `${await withSubmodulesEmbedded(git, link)}^{tree}`]);
    result = await replaceEntry(git, result, path, inner);
  }
  return result;
}

async function replaceEntry(git: Git, root: string, path: string, tree: string): Promise<string> {
  if (path === '.') return tree;
  const { dir, base } = posix.parse(path);
  const name = Buffer.from(base).toString('latin1');
  const rows = (await git.bytes(['ls-tree', '-z', `${root}:${dir}`])).toString('latin1').split('\0');
  const replaced = rows.map((row) =>
    row.slice(row.indexOf('\t') + 1) === name ? `040000 tree ${tree}\t${name}` : row,
  );
  const folder = await git.run(['mktree', '-z'], { stdin: Buffer.from(replaced.join('\0'), 'latin1') });
  return replaceEntry(git, root, dir || '.', folder);
}
