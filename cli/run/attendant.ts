import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, ConnectionError } from '../../client/index.ts';
import { USER } from '../../schema/agents/agent.ts';
import type { AnswerApproval, Approval } from '../../schema/teams/approval.ts';
import { askInTerminal } from '../approvals.ts';
import type { Link } from '../link.ts';
import { note, styled } from '../terminal.ts';
import type { LiveTree } from '../tree/live.ts';

export const NO_ONE_THERE = 'No one is there to ask: this run has no terminal.';
const POLL_MS = 1_000;

export const canAsk = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

export interface Attendance {
  link: Link;
  team: string;
  tree: LiveTree | null;
  signal: AbortSignal;
}

/**
 * Answers what a team is waiting for a person to answer: by asking in a terminal, and without one by refusing, so
 * that a run never hangs. A plan that was sent to the lead is left to it, until the team has nothing else to do. A
 * landing is finished work, and is never refused for want of a terminal: false says that only such are left.
 */
export async function attend(attendance: Attendance, isTeamWaiting: boolean): Promise<boolean> {
  const { link, team, tree, signal } = attendance;
  for (;;) {
    const { data } = await link.call('listApprovals', { team, query: { status: 'pending' }, signal });
    const answerable = data.filter(({ kind }) => kind !== 'landing' || canAsk());
    const approval = answerable.find(({ reviewer }) => reviewer === USER || isTeamWaiting);
    if (!approval) return data.length === 0 || answerable.length > 0;
    const ask = (): Promise<AnswerApproval | null> => askUnlessSettled(attendance, approval);
    const body = canAsk() ? await (tree ? tree.aside(ask) : ask()) : { approve: false, feedback: NO_ONE_THERE };
    if (signal.aborted) return true;
    if (body)
      await link.call('answerApproval', { team, approval: approval.id, body, signal }).catch((error: unknown) => {
        // Someone else was quicker, or the agent was stopped.
        if (!(error instanceof ApiError && error.problem.code === 'already_answered')) throw error;
      });
    if (isTeamWaiting) return true;
  }
}

/** Null when the question is settled elsewhere first, such as in the dashboard. */
async function askUnlessSettled(attendance: Attendance, approval: Approval): Promise<AnswerApproval | null> {
  const over = new AbortController();
  const signal = AbortSignal.any([attendance.signal, over.signal]);
  const settling = untilSettled({ ...attendance, signal }, approval).finally(() => over.abort());
  const answer = await askInTerminal(approval, attendance.team, signal).finally(() => over.abort());
  const settled = await settling;
  if (!answer) note(settled ? styled('dim', `\nIt was ${settled.status} meanwhile.`) : '');
  return answer;
}

async function untilSettled({ link, team, signal }: Attendance, { id }: Approval): Promise<Approval | null> {
  while (!signal.aborted) {
    try {
      await sleep(POLL_MS, undefined, { signal });
      const approval = await link.client.call('getApproval', { team, approval: id, signal });
      if (approval.status !== 'pending') return approval;
    } catch (error) {
      // The person can go on thinking. Their answer meets the same outage or refusal, and reports it.
      if (!(signal.aborted || error instanceof ApiError || error instanceof ConnectionError)) throw error;
    }
  }
  return null;
}
