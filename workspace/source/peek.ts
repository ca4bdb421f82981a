import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Source } from '../../schema/teams/files.ts';
import type { Git } from '../git/git.ts';
import { BareRepo } from '../hub/bare-repo.ts';
import { withScratchFolder } from '../paths/scratch-folder.ts';
import type { Environment } from '../process/program.ts';
import { asRefusal, REMOTE_TIMEOUT_MS, resolveLocally, resolveRemotely, userGit } from './source.ts';

const TIP = 'refs/tip';

/**
 * Reads the commit that a team would start from, and keeps nothing. Of a URL, only that commit is fetched. Null when
 * the source has none.
 */
export async function peekAtSource<T>(
  { kind, location, ref, objectFormat }: Source,
  { userEnv, signal }: { userEnv: Environment; signal: AbortSignal },
  read: (git: Git, commit: string) => Promise<T>,
): Promise<T | null> {
  if (location === null || ref === null) return null;
  const refuse = (error: unknown): Promise<never> => Promise.reject(asRefusal(error, ref, location));
  if (kind === 'path') {
    const git = userGit(userEnv, location);
    const commit = await resolveLocally(git, ref).catch(refuse);
    return commit === null ? null : read(git, commit);
  }
  const git = userGit(userEnv);
  const wanted = await resolveRemotely(git, location, ref).catch(refuse);
  if (wanted === null) return null;
  return withScratchFolder(join(tmpdir(), 'muster-peek-'), async (folder) => {
    const scratch = new BareRepo(join(folder, 'tip.git'));
    await scratch.create(objectFormat);
    const flags = ['--quiet', '--depth=1', '--no-tags', '--no-recurse-submodules'];
    const options = { env: { GIT_DIR: scratch.dir }, timeoutMs: REMOTE_TIMEOUT_MS, signal };
    await git.run(['fetch', ...flags, '--end-of-options', location, `+${wanted}:${TIP}`], options).catch(refuse);
    return read(scratch.git, (await scratch.snapshotOf(TIP)).commit);
  });
}
