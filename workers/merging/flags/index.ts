// An author can make any check pass. Flags tell a person where to look; they hold nothing back.

import type { Flag } from '../../../schema/teams/merge.ts';
import { blobSizes, readBlobs } from '../../../workspace/git/blobs.ts';
import type { FileChange } from '../../../workspace/git/diff.ts';
import type { Git } from '../../../workspace/git/git.ts';
import { changesCheck, isCheckCandidate, traceCommand } from './check-inputs.ts';
import { mayHoldTests, pathsLosingTests, type TextChange } from './tests.ts';

const LARGE_BYTES = 2 ** 20;
const MOST_OF_A_KIND = 100;

export interface Flagging {
  verify: string | null;
  /** The two trees. */
  before: string;
  after: string;
  changes: FileChange[];
}

export async function flagsOf(git: Git, { verify, before, after, changes }: Flagging): Promise<Flag[]> {
  const blobsOf = (files: FileChange[]): string[] =>
    files.flatMap((file) => [file.before, file.after]).filter((id) => id !== null);
  const sizes = await blobSizes(git, blobsOf(changes));
  const isLarge = (id: string | null): boolean => (sizes.get(id ?? '') ?? 0) > LARGE_BYTES;

  const trace = verify === null ? null : await traceCommand(git, verify, [before, after]);
  const isSuspect = (path: string): boolean => mayHoldTests(path) || (trace !== null && isCheckCandidate(trace, path));
  const suspects = changes.filter(({ path }) => isSuspect(path));
  const readable = blobsOf(suspects.filter(({ isBinary }) => !isBinary)).filter((id) => !isLarge(id));
  const blobs = await readBlobs(git, readable);
  const textOf = (id: string | null): string | null => id && (blobs.get(id)?.toString() ?? '');
  const edits = suspects.map(
    (file): TextChange => ({ ...file, before: textOf(file.before), after: textOf(file.after) }),
  );

  const known = new Set(changes.map((file) => file.before));
  const gained = changes.filter((file) => file.after !== null && !known.has(file.after));
  const pathsOf = (files: { path: string }[]): string[] => files.map(({ path }) => path);
  const found: [Flag['kind'], string[]][] = [
    ['check_changed', pathsOf(edits.filter((edit) => trace !== null && changesCheck(trace, edit)))],
    ['test_removed', pathsLosingTests(edits)],
    ['binary_added', pathsOf(gained.filter((file) => file.isBinary && file.before === null))],
    ['large_file', pathsOf(gained.filter((file) => isLarge(file.after) && !isLarge(file.before)))],
  ];
  return found.flatMap(([kind, paths]) => paths.slice(0, MOST_OF_A_KIND).map((path) => ({ kind, path })));
}
