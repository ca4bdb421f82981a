import { noticeText } from '../../prompts/index.ts';
import type { Notice } from '../../schema/agents/notice.ts';
import { bullets, refusalNotice } from '../../schema/agents/unsaved.ts';
import type { ToolResult } from '../../schema/models/transcript.ts';
import { tell } from '../../store/conversation/news.ts';
import { recordCheckpoint } from '../../store/files/checkpoints.ts';
import { recordRefusals } from '../../store/files/refused.ts';
import type { Checkpoint } from '../../workspace/checkpoint/checkpointer.ts';
import type { LeftOut, Unsaved } from '../../workspace/checkpoint/unsaved.ts';
import type { Commit } from '../run/agent-run.ts';

const WHY: Record<LeftOut['why'], string> = {
  included: "it is copied from the user's checkout by .worktreeinclude, and never lands",
  setup: "the team's setup command makes it",
  'setup-folder': "it is in a folder that the team's setup command makes",
  ignored: 'git ignores it',
};

/** What an agent is told of the changes that a checkpoint lacks. */
function unsavedNotices({ refused, leftOut }: Unsaved): Notice[] {
  const notices: Notice[] = [];
  if (refused.length > 0) notices.push(refusalNotice(refused));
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

/** For a checkpoint that has no call of its own, whose result could say what it lacks. */
export function recordAndTell({ tx, agent }: Commit, { snapshot, unsaved }: Checkpoint): void {
  recordCheckpoint(tx, agent, snapshot);
  recordRefusals(tx, agent, unsaved.allRefused);
  const notices = unsavedNotices(unsaved);
  if (notices.length > 0) tell(tx, agent, ...notices);
}
