import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { SETTINGS_FILE } from '../../schema/teams/settings-file.ts';
import type { CreateTeam } from '../../schema/teams/team-settings.ts';
import { listIncludedPaths } from '../../workspace/source/ignored-files.ts';
import { userGit } from '../../workspace/source/source.ts';

/** The root of the checkout that `repo` lies in. Null for a URL, a bare repository or a path on another machine. */
export async function checkoutOf(repo: string): Promise<string | null> {
  if (!isAbsolute(repo) || !existsSync(`${repo}/`)) return null;
  return (await userGit(process.env, repo).ask(['rev-parse', '--show-toplevel'])) || null;
}

/** The settings file does not count, since it is read from the checkout. */
export async function hasUncommittedChanges(root: string): Promise<boolean> {
  const status = ['status', '--porcelain', '--untracked-files=normal', '--', '.', `:!${SETTINGS_FILE}`];
  return Boolean(await userGit(process.env, root).ask(status));
}

/** What the team gets of the user's that the repository's author has not seen. Null when there is nothing. */
export async function secretsGiven(root: string, { env, setupEnv, includeDirty }: CreateTeam): Promise<string | null> {
  if (env || setupEnv) return 'your secret variables';
  if ((await listIncludedPaths(root, process.env)).length > 0) return 'the files that .worktreeinclude names';
  return includeDirty && (await hasUncommittedChanges(root)) ? 'your uncommitted files' : null;
}
