// Changes that are in an agent's worktree and in no checkpoint.
import type { Notice } from './notice.ts';

/** The `source` of a team's warnings about them. */
export const UNSAVED_WORK = 'unsaved work';

const MOST_LINES = 20;

/** Something that git would not take. */
export interface Refusal {
  /** A path, or a few words for what is not one file. */
  what: string;
  cause: string;
}

export function bullets(lines: string[]): string {
  const more = lines.length > MOST_LINES ? [`and ${lines.length - MOST_LINES} more`] : [];
  return [...lines.slice(0, MOST_LINES), ...more].map((line) => `- ${line}`).join('\n');
}

export const refusalNotice = (refused: Refusal[]): Notice => ({
  kind: 'files-refused',
  files: bullets(refused.map(({ what, cause }) => `${what}: ${cause}`)),
});
