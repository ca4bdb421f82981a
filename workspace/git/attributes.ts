import { mkdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withScratchFolder } from '../paths/scratch-folder.ts';
import type { ProgramOptions } from '../process/program.ts';
import { type Git, GitError } from './git.ts';

/** A pathspec for every `.gitattributes`, at any depth. */
export const ATTRIBUTE_FILES = ':(glob)**/.gitattributes';

/**
 * Lets a bare repository's git obey the attributes of `commit`. Git before 2.40 reads them only from a working tree,
 * so `use` is given the options for one that holds those files and nothing else.
 */
export async function withAttributesOf<T>(
  git: Git,
  commit: string,
  use: (options: Pick<ProgramOptions, 'cwd' | 'env'>) => Promise<T>,
): Promise<T> {
  return withScratchFolder(join(tmpdir(), 'muster-attributes-'), async (scratch) => {
    const cwd = join(scratch, 'files');
    await mkdir(cwd);
    const options = { cwd, env: { GIT_WORK_TREE: cwd, GIT_INDEX_FILE: join(scratch, 'index') } };
    const args = ['restore', `--source=${commit}`, '--', ATTRIBUTE_FILES];
    const result = await git.attempt(args, options);
    if (result.exitCode !== 0 && !result.stderr.includes('did not match any file')) throw new GitError(args, result);
    return await use(options);
  });
}
