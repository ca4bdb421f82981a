import type { TeamEvent } from '../../schema/events.ts';
import type { Team } from '../../schema/team.ts';
import type { Link } from '../link.ts';

export interface Following {
  link: Link;
  team: string;
  after: number;
  signal: AbortSignal;
  onEvent(event: TeamEvent): Promise<void>;
}

/** Passes on each of a team's events, once and in order, until the team no longer runs. Null when `signal` aborts. */
export async function followToRest({ link, team, after, signal, onEvent }: Following): Promise<Team | null> {
  let cursor = after;
  const isOver = ({ status, lastSeq }: Team): boolean => status !== 'running' && cursor >= lastSeq;
  for (;;) {
    try {
      let latest = await link.call('getTeam', { team, signal });
      if (isOver(latest)) return latest;
      for await (const frame of link.client.stream(team, cursor, signal)) {
        if (frame.type === 'agent.delta') continue;
        await onEvent(frame);
        cursor = frame.seq;
        if (frame.type === 'team.status') latest = await link.call('getTeam', { team, signal });
        if (isOver(latest)) return latest;
      }
    } catch (error) {
      if (signal.aborted) return null;
      await link.recoverFrom(error);
    }
  }
}
