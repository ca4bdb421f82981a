// Diffs as people read them: renames are found, and a long patch comes in parts.
import type { ChangedFile, Diff, DiffPart } from '../../schema/teams/merge.ts';
import { type Git, GitError } from './git.ts';

const PART_BYTES = 8 * 1024 * 1024;
const DIFF = ['diff-tree', '-r', '--find-renames'];

export async function changedFiles(git: Git, base: string, head: string): Promise<ChangedFile[]> {
  // First come each file's modes and names, and then each file's counts.
  const fields = (await git.list([...DIFF, '-z', '--raw', '--numstat', base, head])).reverse();
  const next = (): string => fields.pop() ?? '';
  const modeOf = (mode = ''): string | null => (Number(mode) === 0 ? null : mode);
  const countOf = (text = ''): number | null => (text === '-' ? null : Number(text));
  const files: Omit<ChangedFile, 'additions' | 'deletions'>[] = [];
  while (fields.at(-1)?.startsWith(':')) {
    const [oldMode, newMode, , , status] = next().slice(1).split(' ');
    const oldPath = status?.startsWith('R') ? next() : null;
    files.push({ path: next(), oldPath, oldMode: modeOf(oldMode), newMode: modeOf(newMode) });
  }
  return files.map(({ path, ...file }) => {
    const [additions, deletions] = next().split('\t');
    // A rename's counts are followed by its two names again.
    if (file.oldPath !== null) fields.length -= 2;
    return { path, additions: countOf(additions), deletions: countOf(deletions), ...file };
  });
}

interface DiffOptions extends DiffPart {
  /** These are listed, but left out of the patch. */
  except?: string[];
}

export async function diffCommits(git: Git, base: string, head: string, options: DiffOptions = {}): Promise<Diff> {
  const files = await changedFiles(git, base, head);
  return { base, head, ...(await readPart(git, files, options, [base, head])) };
}

/** The patches of these commits one after the other, since what lies between them is no part of it. */
export async function diffOfEach(git: Git, commits: [string, ...string[]], part: DiffPart): Promise<Diff> {
  const parents = await git.lines(['rev-parse', ...commits.map((commit) => `${commit}^`)]);
  const sum = (a: number | null, b: number | null): number | null => (a === null || b === null ? null : a + b);
  const files = new Map<string, ChangedFile>();
  for (const commit of commits) {
    for (const file of await changedFiles(git, `${commit}^`, commit)) {
      const earlier = files.get(file.path);
      files.set(file.path, {
        ...(earlier ?? file),
        newMode: file.newMode,
        additions: earlier ? sum(earlier.additions, file.additions) : file.additions,
        deletions: earlier ? sum(earlier.deletions, file.deletions) : file.deletions,
      });
    }
  }
  const pairs = commits.map((commit, index) => `${commit} ${parents[index]}`);
  const found = await readPart(git, [...files.values()], part, ['--stdin', '--no-commit-id'], pairs);
  return { base: parents[0] ?? '', head: commits.at(-1) ?? '', ...found };
}

async function readPart(
  git: Git,
  all: ChangedFile[],
  { path, offset = 0, except = [] }: DiffOptions,
  range: string[],
  stdin?: string[],
): Promise<Omit<Diff, 'base' | 'head'>> {
  const files = all.filter((file) => path === undefined || file.path === path);
  if (files.length === 0) return { files, patch: '', truncated: false, nextOffset: null };
  // Git finds a rename only if it is given both names.
  const wanted = all
    .filter((file) => file.path === path || file.oldPath === path)
    .flatMap((file) => [file.path, file.oldPath ?? file.path]);
  const pathspecs = [...wanted.map(pathspecOf), ...except.map((name) => `:(exclude,literal)${name}`)];
  const args = [...DIFF, '--patch', ...range, '--', ...pathspecs];
  const result = await git.attempt(args, { stdin, skipBytes: offset, maxBytes: PART_BYTES });
  const { stdout, truncated } = result;
  if (result.exitCode !== 0 && !truncated) throw new GitError(args, result);
  const end = truncated ? startOfLastCharacter(stdout) : stdout.length;
  return { files, patch: stdout.toString('utf8', 0, end), truncated, nextOffset: truncated ? offset + end : null };
}

/** Where a name is not UTF-8, its own bytes are unknown here, and any will do. */
const pathspecOf = (path: string): string => `:(top)${path.replace(/[*?[\\]/g, '\\$&').replace(/\uFFFD+/g, '*')}`;

/** A part must not end inside a character. */
function startOfLastCharacter(bytes: Buffer): number {
  const tail = bytes.subarray(-4);
  const start = tail.findLastIndex((byte) => (byte & 0xc0) !== 0x80);
  return start === -1 ? bytes.length : bytes.length - tail.length + start;
}
