import { noticeText } from '../../prompts/index.ts';
import type { Notice } from '../../schema/notice.ts';
import type { ToolResult } from '../../schema/transcript.ts';
import type { LeftOut, Unsaved } from '../../workspace/unsaved.ts';

const MOST_LINES = 20;

const WHY: Record<LeftOut['why'], string> = {
  included: "it is copied from the user's checkout by .worktreeinclude, and never lands",
  setup: "the team's setup command makes it",
  ignored: 'git ignores it',
};

function bullets(lines: string[]): string {
  const more = lines.length > MOST_LINES ? [`and ${lines.length - MOST_LINES} more`] : [];
  return [...lines.slice(0, MOST_LINES), ...more].map((line) => `- ${line}`).join('\n');
}

/** What an agent is told of the changes that a checkpoint lacks. */
export function unsavedNotices({ refused, leftOut }: Unsaved): Notice[] {
  const notices: Notice[] = [];
  if (refused.length > 0)
    notices.push({ kind: 'files-refused', files: bullets(refused.map(({ what, cause }) => `${what}: ${cause}`)) });
  if (leftOut.length > 0)
    notices.push({ kind: 'files-left-out', files: bullets(leftOut.map(({ path, why }) => `${path}: ${WHY[why]}`)) });
  return notices;
}

/** The same, as part of the result of the call that made the changes. */
export function withUnsaved(result: ToolResult, unsaved: Unsaved): ToolResult {
  const notices = unsavedNotices(unsaved);
  if (notices.length === 0) return result;
  const text = [result.text, ...notices.map(noticeText)].join('\n\n');
  return { ...result, text, isError: result.isError || unsaved.refused.length > 0 };
}
