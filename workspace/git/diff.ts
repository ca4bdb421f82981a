import type { Diff } from '../../schema/teams/merge.ts';
import { type Git, GitError } from './git.ts';

const PATCH_BYTES = 8 * 1024 * 1024;

export async function changedFiles(git: Git, base: string, head: string): Promise<Diff['files']> {
  const rows = await git.list(['diff-tree', '-r', '--numstat', '-z', base, head]);
  const count = (text: string | undefined): number | null => (text === '-' ? null : Number(text));
  return rows.map((row) => {
    const [additions, deletions, ...path] = row.split('\t');
    return { path: path.join('\t'), additions: count(additions), deletions: count(deletions) };
  });
}

export async function diffCommits(git: Git, base: string, head: string): Promise<Diff> {
  const args = ['diff-tree', '-r', '--patch', '--find-renames', base, head];
  const [files, patch] = await Promise.all([
    changedFiles(git, base, head),
    git.attempt(args, { maxBytes: PATCH_BYTES }),
  ]);
  if (patch.exitCode !== 0 && !patch.truncated) throw new GitError(args, patch);
  return { base, head, files, patch: patch.stdout.toString(), truncated: patch.truncated };
}
