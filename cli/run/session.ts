import type { Team } from '../../schema/team.ts';
import type { Link } from '../link.ts';
import { followToRest } from './follow.ts';
import { type OutputStyle, RunOutput } from './output.ts';

export interface Session {
  link: Link;
  team: Team;
  /** The last event from before this run. */
  after: number;
  style: OutputStyle;
  interrupted: AbortSignal;
  timeoutMs?: number;
}

/** Follows a team to its end and prints the outcome. True when it completed. */
export async function seeThrough({ link, team, after, style, interrupted, timeoutMs }: Session): Promise<boolean> {
  const output = await RunOutput.begin(link, team, style);
  const timeout = new AbortController();
  const timer = timeoutMs === undefined ? undefined : setTimeout(() => timeout.abort(), timeoutMs);
  const rested = await followToRest({
    link,
    team: team.name,
    after,
    tree: output.tree,
    signal: AbortSignal.any([interrupted, timeout.signal]),
    onEvent: (event) => output.event(event),
  }).finally(() => {
    clearTimeout(timer);
    return output.tree?.close();
  });

  const [last, interruption] = rested
    ? [rested, null]
    : await breakOff(link, team.name, interrupted.reason ?? 'timeout');
  await output.finish(last, interruption);
  return interruption === null && last.status === 'completed';
}

/** Only running out of time is final. Ctrl-C pauses, and SIGTERM leaves the team to the next daemon. */
async function breakOff(link: Link, team: string, cause: string): Promise<[Team, string | null]> {
  const current = await link.call('getTeam', { team });
  // It came to rest just in time, and a pause or a stop would hide how it ended.
  if (current.status !== 'running' && current.reason !== 'approval' && current.reason !== 'timer')
    return [current, null];
  const howToResume = `Go on with: muster run --resume ${team}`;
  if (cause === 'timeout')
    return [await link.call('stopTeam', { team }), 'The team ran out of time (--timeout), and was stopped.'];
  if (cause === 'SIGINT') return [await link.call('pauseTeam', { team }), `The team is paused. ${howToResume}`];
  return [current, `Interrupted by ${cause}. ${howToResume}`];
}
