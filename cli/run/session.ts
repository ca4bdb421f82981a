import type { Client } from '../../client/index.ts';
import { LEAD } from '../../schema/agent.ts';
import type { Team } from '../../schema/team.ts';
import { followToRest } from './follow.ts';
import { type OutputStyle, RunOutput } from './output.ts';

export interface Session {
  client: Client;
  reconnect(): Promise<Client>;
  team: Team;
  /** The last event from before this run. */
  after: number;
  style: OutputStyle;
  interrupted: AbortSignal;
  timeoutMs?: number;
}

/** Follows a team to its end and prints the outcome. True when it completed. */
export async function seeThrough({ team, after, style, interrupted, timeoutMs, ...link }: Session): Promise<boolean> {
  const output = new RunOutput(team, style);
  const timeout = new AbortController();
  const timer = timeoutMs === undefined ? undefined : setTimeout(() => timeout.abort(), timeoutMs);
  let { client } = link;
  const rested = await followToRest({
    team: team.name,
    after,
    client,
    signal: AbortSignal.any([interrupted, timeout.signal]),
    reconnect: async () => {
      client = await link.reconnect();
      return client;
    },
    onEvent: (event, current) => output.event(event, current),
  }).finally(() => clearTimeout(timer));

  const [last, interruption] = rested
    ? [rested, null]
    : await breakOff(client, team.name, interrupted.reason ?? 'timeout');
  output.finish(last, await client.call('getAgent', { team: team.name, agent: LEAD }), interruption);
  return rested?.status === 'completed';
}

/** Only running out of time is final. Ctrl-C pauses, and SIGTERM leaves the team to the next daemon. */
async function breakOff(client: Client, team: string, cause: string): Promise<[Team, string]> {
  const howToResume = `Go on with: muster run --resume ${team}`;
  if (cause === 'timeout')
    return [await client.call('stopTeam', { team }), 'The team ran out of time (--timeout), and was stopped.'];
  if (cause === 'SIGINT') return [await client.call('pauseTeam', { team }), `The team is paused. ${howToResume}`];
  return [await client.call('getTeam', { team }), `Interrupted by ${cause}. ${howToResume}`];
}
