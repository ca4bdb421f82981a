// What a team takes from the user's checkout beside its commits. All of it only reads.
import { existsSync } from 'node:fs';
import { lstat, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MusterError } from '../schema/errors.ts';
import type { GitIdentity, IncludedFile, Snapshot } from '../schema/files.ts';
import { LIMITS } from '../schema/limits.ts';
import type { BareRepo } from './bare-repo.ts';
import { configEnv, type Git } from './git.ts';
import type { Environment } from './program.ts';
import { userGit } from './source.ts';
import { literalPattern, stageEverything, stageForced } from './staging.ts';

/** A commit on `base` with the checkout's uncommitted files, made in the hub with an index of its own. */
export async function commitDirtyFiles(
  hub: BareRepo,
  checkout: string,
  base: Snapshot,
  identity: GitIdentity,
  userEnv: Environment,
): Promise<Snapshot> {
  const own = userGit(userEnv, checkout);
  const scratch = await mkdtemp(join(hub.dir, 'dirty-'));
  try {
    const git = userGit(userEnv, checkout);
    Object.assign(git.env, { GIT_DIR: hub.dir, GIT_WORK_TREE: checkout, GIT_INDEX_FILE: join(scratch, 'index') });
    // The checkout's own ignore rules and settings are in its git directory, which this git does not read.
    const ignored = await own.list(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
    await writeFile(join(scratch, 'ignored'), ignored.map(literalPattern).join('\n'));
    const settings = { 'core.excludesFile': join(scratch, 'ignored'), ...(await fileSettingsOf(own)) };
    Object.assign(git.env, configEnv(Object.entries(settings)));

    await git.run(['read-tree', base.tree]);
    await keepSparseFiles(git, own);
    await stageEverything(git);
    await stageForced(git, own);
    const tree = await git.run(['write-tree']);
    if (tree === base.tree) return base;
    const commit = await hub.git.commitTree(
      tree,
      [base.commit],
      'Uncommitted changes that the team started from',
      identity,
    );
    return { commit, tree, head: commit };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function fileSettingsOf(own: Git): Promise<Record<string, string>> {
  const lines = await own.ask(['config', '--get-regexp', '^core\\.(autocrlf|eol|filemode|symlinks)$']);
  return Object.fromEntries(
    (lines ?? '')
      .split('\n')
      .filter(Boolean)
      .map((line) => line.split(' ', 2)),
  );
}

/** A file that a sparse checkout leaves out has not been deleted. */
async function keepSparseFiles(git: Git, own: Git): Promise<void> {
  const absent = (await own.list(['ls-files', '-z', '-t'])).filter((row) => row.startsWith('S '));
  if (absent.length === 0) return;
  await git.run(['update-index', '--skip-worktree', '-z', '--stdin'], {
    stdin: absent.map((row) => `${row.slice(2)}\0`).join(''),
  });
}

/** The ignored files that `.worktreeinclude` names. Links are left out: they could lead anywhere. */
export async function readIncludedFiles(checkout: string, userEnv: Environment): Promise<IncludedFile[]> {
  if (!existsSync(join(checkout, '.worktreeinclude'))) return [];
  const git = userGit(userEnv, checkout);
  const named = await git.bytes(['ls-files', '-z', '--others', '--ignored', '--exclude-from=.worktreeinclude']);
  const ignored = (await git.ask(['check-ignore', '-z', '--stdin'], { stdin: named })) ?? '';
  const files: IncludedFile[] = [];
  let bytes = 0;
  for (const path of ignored.split('\0').filter(Boolean)) {
    const stats = await lstat(join(checkout, path));
    if (!stats.isFile()) continue;
    bytes += stats.size;
    if (bytes > LIMITS.includedFileBytes) {
      throw new MusterError(
        'too_large',
        `.worktreeinclude names more than ${LIMITS.includedFileBytes} bytes of files. Have setup rebuild the large ones.`,
      );
    }
    files.push({ path, mode: stats.mode & 0o777, base64: await readFile(join(checkout, path), 'base64') });
  }
  return files;
}
