import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, ConnectionError } from '../../client/index.ts';
import { USER } from '../../schema/agents/agent.ts';
import type { AnswerApproval, Approval } from '../../schema/teams/approval.ts';
import { type DaemonClient, isRefusal } from '../connection/daemon-client.ts';
import { canAsk } from '../terminal/input.ts';
import { note, styled } from '../terminal/output.ts';
import type { LiveTree } from '../tree/live.ts';
import { askInTerminal } from '../views/approvals.ts';

export const NO_ONE_THERE = 'No one is there to ask: this run has no terminal.';
const POLL_MS = 1_000;

export interface WatchedTeam {
  daemon: DaemonClient;
  team: string;
  tree: LiveTree | null;
  signal: AbortSignal;
}

/**
 * Answers what a team is waiting for a person to answer: by asking in a terminal, and without one by refusing, so
 * that a run never hangs. A plan that was sent to the lead is left to it, until the team has nothing else to do. A
 * landing is finished work, and is never refused for want of a terminal: false says that only such are left.
 */
export async function answerApprovals(watched: WatchedTeam, isTeamWaiting: boolean): Promise<boolean> {
  const { daemon, team, tree, signal } = watched;
  for (;;) {
    const { data } = await daemon.call('listApprovals', { team, query: { status: 'pending' }, signal });
    const answerable = data.filter(({ kind }) => kind !== 'landing' || canAsk());
    const approval = answerable.find(({ reviewer }) => reviewer === USER || isTeamWaiting);
    if (!approval) return data.length === 0 || answerable.length > 0;
    const ask = (): Promise<AnswerApproval | null> => askUnlessSettled(watched, approval);
    const body = canAsk() ? await (tree ? tree.aside(ask) : ask()) : { approve: false, feedback: NO_ONE_THERE };
    if (signal.aborted) return true;
    if (body)
      await daemon.call('answerApproval', { team, approval: approval.id, body, signal }).catch((error: unknown) => {
        // Someone else was quicker, or the agent was stopped.
        if (!isRefusal(error, 'already_answered')) throw error;
      });
    if (isTeamWaiting) return true;
  }
}

/** Null when the question is settled elsewhere first, such as in the dashboard. */
async function askUnlessSettled(watched: WatchedTeam, approval: Approval): Promise<AnswerApproval | null> {
  const { limits } = await watched.daemon.call('getAccess', { signal: watched.signal });
  const over = new AbortController();
  const signal = AbortSignal.any([watched.signal, over.signal]);
  const settling = untilSettled({ ...watched, signal }, approval).finally(() => over.abort());
  const answer = await askInTerminal(approval, watched.team, limits, signal).finally(() => over.abort());
  const settled = await settling;
  if (!answer) note(settled ? styled('dim', `\nIt was ${settled.status} meanwhile.`) : '');
  return answer;
}

async function untilSettled({ daemon, team, signal }: WatchedTeam, { id }: Approval): Promise<Approval | null> {
  while (!signal.aborted) {
    try {
      await sleep(POLL_MS, undefined, { signal });
      const approval = await daemon.client.call('getApproval', { team, approval: id, signal });
      if (approval.status !== 'pending') return approval;
    } catch (error) {
      // The person can go on thinking. Their answer meets the same outage or refusal, and reports it.
      if (!(signal.aborted || error instanceof ApiError || error instanceof ConnectionError)) throw error;
    }
  }
  return null;
}
