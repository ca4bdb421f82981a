// Apart from the schema, so that the dashboard's bundle needs no zod.

import type { ChangedFile } from './merge.ts';

/** Characters that show as nothing or as a plain space, or that reorder their neighbours. An emoji keeps its selector. */
export const INVISIBLE =
  /(?![ \t]|(?<=\p{Extended_Pictographic})\uFE0F)[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

export const codePointOf = (character: string): string =>
  `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}⟩`;

/** A file's name on one line, so that it cannot be taken for another. */
export const visibleName = (path: string): string =>
  path.replace(INVISIBLE, codePointOf).replace(/\t|^ | $|(?<= ) /g, codePointOf);

const EXECUTABLE = '100755';
const KINDS: Record<string, string> = { [EXECUTABLE]: 'executable', '120000': 'symbolic link', '160000': 'submodule' };

/** What a file's lines do not say: that it is deleted, is no plain file, or has another mode. */
export function describeFile({ oldMode, newMode }: ChangedFile): string[] {
  const [was, is] = [KINDS[oldMode ?? ''], KINDS[newMode ?? '']];
  if (newMode === null) return [was ? `deleted ${was}` : 'deleted'];
  if (oldMode === null) return is ? [is] : [];
  if (was === is) return is && newMode !== EXECUTABLE ? [is] : [];
  return [`changed from ${was ?? 'plain file'} to ${is ?? 'plain file'}`];
}

export function totalsOf(files: ChangedFile[]): { additions: number; deletions: number } {
  const sumOf = (count: 'additions' | 'deletions'): number => files.reduce((sum, file) => sum + (file[count] ?? 0), 0);
  return { additions: sumOf('additions'), deletions: sumOf('deletions') };
}
