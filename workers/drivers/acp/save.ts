import { dropSessionFiles, recordSessionFiles, type SessionFileChanges } from '../../../store/acp/session-files.ts';
import { saveSession } from '../../../store/acp/sessions.ts';
import { warn } from '../../../store/teams/warnings.ts';
import type { LiveAgent } from '../../acp/live-agent.ts';
import { SESSION_LIMITS, TooMuchToSave } from '../../acp/session-files.ts';
import { commitTurns, type TurnCommit } from '../../conversation/storage.ts';
import { recordAndTell } from '../../worktrees/unsaved.ts';
import type { AcpAgent } from './acp-agent.ts';

/** Saves the agent's files, and unless told otherwise its conversation, and commits them together with `work`. */
export async function commitWithFiles<T>(
  acp: AcpAgent,
  live: LiveAgent,
  work: (commit: TurnCommit) => Promise<T> | T,
  { withConversation = true } = {},
): Promise<T> {
  const { worktree, session } = live;
  const changes = withConversation && session.canResume ? await sessionChanges(live) : undefined;
  const checkpoint = worktree.rights.readOnly ? null : await acp.files.checkpoint(worktree, true);
  return commitTurns(acp, async (commit) => {
    const { tx, agent } = commit;
    if (checkpoint) recordAndTell(commit, checkpoint);
    if (changes) await recordSessionFiles(tx, agent, changes);
    if (changes === null) {
      await dropSessionFiles(tx, agent);
      const limit = `${SESSION_LIMITS.bytes / 2 ** 20} MB`;
      warn(tx, agent.type, `The session files of ${agent.name} are over ${limit}, and not saved. See sessionFiles.`);
    }
    const value = await work(commit);
    const saved = { id: session.id, cwd: worktree.commandRoot };
    await saveSession(tx, acp.session, { reportedUsd: live.usd.counted, ...(withConversation && { saved }) });
    return value;
  });
}

/** Null when they are too large. */
function sessionChanges({ sessionFiles }: LiveAgent): Promise<SessionFileChanges | null> {
  return sessionFiles
    .takeChanges()
    .catch((error: unknown) => (error instanceof TooMuchToSave ? null : Promise.reject(error)));
}
