import type { TeamEvent } from '../../schema/api/events.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { firstLine } from '../../schema/basics/text.ts';
import type { Team } from '../../schema/teams/team.ts';
import type { DaemonClient } from '../connection/daemon-client.ts';
import { askYesOrNo } from '../terminal/input.ts';
import { note, printable, styled, warn } from '../terminal/output.ts';
import { answerApprovals, type WatchedTeam } from './answer-approvals.ts';
import { outageWatcher } from './outage.ts';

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
  const waitsOutOutage = outageWatcher(following);
  // A team that waits for an approval is not at rest: this command is who it waits for.
  const isOver = async (current: Team): Promise<boolean> => {
    const { status, reason, lastSeq } = current;
    if (status === 'running' || cursor < lastSeq) return false;
    if (following.asksOnRedBase && isStalledOnBase(current)) return !(await offerToGoOn(following, current));
    if (reason === 'approval' && !(await answerApprovals(following, true))) return true;
    if (reason === 'model') return !(await waitsOutOutage(current));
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

/** Says which timer a team waits for. Even `--print` does, since the run would otherwise seem to hang. */
async function explainTimer(daemon: DaemonClient, team: string, signal: AbortSignal): Promise<void> {
  const { data } = await daemon.call('listMailSchedules', { team, query: { limit: LIMITS.pageSize }, signal });
  const [next] = data.toSorted((a, b) => (a.nextAt ?? '').localeCompare(b.nextAt ?? ''));
  if (!next) return;
  const lines = [
    `Waiting until ${next.nextAt}, to wake ${next.to}: ${firstLine(next.description ?? next.prompt, 100)}`,
  ];
  const recurring = data.find(({ at }) => at === null);
  if (recurring) {
    const end = recurring.endsAt ? `until ${recurring.endsAt}` : 'with no end';
    lines.push(
      `Schedule ${recurring.id} recurs ("${recurring.cron}") ${end}, and the team cannot complete before it is gone. Ctrl-C pauses the team.`,
      `End the schedule with: muster schedule remove ${recurring.id} --team ${team}`,
    );
  }
  warn(printable(lines.join('\n')));
}

const isStalledOnBase = ({ status, baseCheck, onRedBase }: Team): boolean =>
  status === 'stalled' && onRedBase === 'stop' && (baseCheck === 'failed' || baseCheck === 'could_not_run');

/** Asks whether a team that stopped for its base is to go on, and on a yes releases it. */
async function offerToGoOn({ daemon, team, tree, signal }: WatchedTeam, { reason }: Team): Promise<boolean> {
  const ask = (): Promise<boolean> => {
    note(`\n${styled('yellow', printable(reason ?? ''))}`);
    return askYesOrNo('Go on anyway? Work that lands is marked unverified until verify passes.', signal);
  };
  const isYes = await (tree ? tree.aside(ask) : ask());
  signal.throwIfAborted();
  if (isYes) await daemon.call('updateTeam', { team, body: { onRedBase: 'land' }, signal });
  return isYes;
}
