import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type Client, ConnectionError } from '../../client/index.ts';
import type { TeamEvent } from '../../schema/events.ts';
import type { Team } from '../../schema/team.ts';

const RECONNECT_PATIENCE_MS = 120_000;

export interface Following {
  team: string;
  after: number;
  signal: AbortSignal;
  client: Client;
  /** The daemon went away: finds one again, or starts one. */
  reconnect(): Promise<Client>;
  onEvent(event: TeamEvent, client: Client): Promise<void>;
}

/** Passes on each of a team's events, once and in order, until the team no longer runs. Null when `signal` aborts. */
export async function followToRest({
  team,
  after,
  signal,
  client,
  reconnect,
  onEvent,
}: Following): Promise<Team | null> {
  let outageSince: number | null = null;
  for (let cursor = after, current = client; ; current = await reconnect()) {
    try {
      let latest = await current.call('getTeam', { team, signal });
      outageSince = null;
      const isOver = (): boolean => latest.status !== 'running' && cursor >= latest.lastSeq;
      if (isOver()) return latest;
      for await (const frame of current.stream(team, cursor, signal)) {
        if (frame.type === 'agent.delta') continue;
        await onEvent(frame, current);
        cursor = frame.seq;
        if (frame.type === 'team.status') latest = await current.call('getTeam', { team, signal });
        if (isOver()) return latest;
      }
    } catch (error) {
      if (signal.aborted) return null;
      const isOutage =
        error instanceof ConnectionError || (error instanceof ApiError && error.problem.code === 'unavailable');
      if (!isOutage) throw error;
      outageSince ??= Date.now();
      if (Date.now() - outageSince > RECONNECT_PATIENCE_MS) throw error;
      await sleep(250);
    }
  }
}
