import type { TeamEvent } from '../../schema/api/events.ts';
import type { Team } from '../../schema/teams/team.ts';
import { answerApprovals, type WatchedTeam } from './answer-approvals.ts';
import { isStalledOnBase, offerToGoOn } from './red-base.ts';
import { explainTimer } from './timers.ts';

export interface Following extends WatchedTeam {
  after: number;
  /** The person at the terminal decides whether a team that stops for its base goes on. */
  asksOnRedBase?: boolean;
  onEvent(event: TeamEvent): Promise<void>;
}

/** Passes on each of a team's events, once and in order, until the team no longer runs. Null when `signal` aborts. */
export async function followToRest(following: Following): Promise<Team | null> {
  const { daemon, team, after, signal, onEvent } = following;
  let cursor = after;
  // A team that waits for an approval is not at rest: this command is who it waits for.
  const isOver = async (current: Team): Promise<boolean> => {
    const { status, reason, lastSeq } = current;
    if (status === 'running' || cursor < lastSeq) return false;
    if (following.asksOnRedBase && isStalledOnBase(current)) return !(await offerToGoOn(following, current));
    if (reason === 'approval' && !(await answerApprovals(following, true))) return true;
    if (reason === 'timer') await explainTimer(daemon, team, signal);
    return reason !== 'approval' && reason !== 'timer';
  };
  try {
    let latest = await daemon.call('getTeam', { team, signal });
    if (await isOver(latest)) return latest;
    for await (const frame of daemon.stream(team, { after, signal })) {
      if (frame.type === 'agent.delta') continue;
      if (frame.type !== 'event.withheld') await onEvent(frame);
      cursor = frame.seq;
      if (frame.type === 'approval.requested') await answerApprovals(following, false);
      if (frame.type === 'team.status' || latest.status === 'waiting' || latest.status === 'stalled')
        latest = await daemon.call('getTeam', { team, signal });
      if (await isOver(latest)) return latest;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return null;
}
