import { ApiError } from '../../client/index.ts';
import { USER } from '../../schema/agent.ts';
import type { AnswerApproval } from '../../schema/approval.ts';
import { askInTerminal } from '../approvals.ts';
import type { Link } from '../link.ts';

const NO_ONE_THERE: AnswerApproval = { approve: false, feedback: 'No one is there to ask: this run has no terminal.' };

/**
 * Answers what a team is waiting for a person to answer: by asking in a terminal, and without one by refusing, so
 * that a run never hangs. A plan that was sent to the lead is left to it, until the team has nothing else to do.
 */
export async function attend(link: Link, team: string, isTeamWaiting: boolean, signal: AbortSignal): Promise<void> {
  const canAsk = process.stdin.isTTY && process.stderr.isTTY;
  for (;;) {
    const { data } = await link.call('listApprovals', { team, query: { status: 'pending' }, signal });
    const approval = data.find(({ reviewer }) => reviewer === USER || isTeamWaiting);
    const body = approval && (canAsk ? await askInTerminal(approval, signal) : NO_ONE_THERE);
    if (!body) return;
    await link.call('answerApproval', { team, approval: approval.id, body, signal }).catch((error: unknown) => {
      // Someone else was quicker, or the agent was stopped.
      if (!(error instanceof ApiError && error.problem.code === 'already_answered')) throw error;
    });
    if (isTeamWaiting) return;
  }
}
