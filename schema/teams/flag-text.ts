// Apart from the schema, so that the dashboard's bundle needs no zod.

import { listSome } from '../basics/text.ts';
import type { Flag } from './merge.ts';

export const FLAG_WORDS: Record<Flag['kind'], string> = {
  check_changed: 'changes what verify runs',
  test_removed: 'removes or skips tests',
  binary_added: 'adds a binary file',
  large_file: 'adds a large file',
};

/** One phrase for each kind among `flags`, with its paths. */
export function describeFlags(flags: Flag[]): string[] {
  return Object.entries(FLAG_WORDS).flatMap(([kind, words]) => {
    const paths = flags.filter((flag) => flag.kind === kind).map(({ path }) => path);
    return paths.length === 0 ? [] : [`${words}: ${listSome(paths, 10)}`];
  });
}
