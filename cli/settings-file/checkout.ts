import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { SETTINGS_FILE } from '../../schema/settings-file.ts';
import { userGit } from '../../workspace/source.ts';

/** The root of the checkout that `repo` lies in. Null for a URL, a bare repository or a path on another machine. */
export async function checkoutOf(repo: string): Promise<string | null> {
  if (!isAbsolute(repo) || !existsSync(`${repo}/`)) return null;
  return (await userGit(process.env, repo).ask(['rev-parse', '--show-toplevel'])) || null;
}

/** The settings file does not count, since it is read from the checkout. */
export async function hasUncommittedChanges(root: string): Promise<boolean> {
  return Boolean(await userGit(process.env, root).ask(['status', '--porcelain', '--', '.', `:!${SETTINGS_FILE}`]));
}
