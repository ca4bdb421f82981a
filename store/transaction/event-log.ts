import type { Logger } from 'pino';
import type { EventType } from '../../schema/api/events.ts';

/** The fields that Muster itself chooses. The others can hold a prompt, a file or a secret. */
const LOGGED_FIELDS = ['id', 'name', 'status', 'waitingOn', 'model', 'costUsd', 'isError'] as const;

export interface CommittedEvent {
  seq: number;
  type: EventType;
  agent?: string | null;
  data: unknown;
}

export function logEvents(log: Logger, team: string, events: readonly CommittedEvent[]): void {
  for (const { seq, type, agent, data } of events) {
    const fields = data as Partial<Record<(typeof LOGGED_FIELDS)[number], unknown>>;
    const isNotable = type === 'team.status' || type === 'merge.updated' || fields.status === 'failed';
    const level = isNotable ? 'info' : 'debug';
    if (!log.isLevelEnabled(level)) continue;
    const logged = Object.fromEntries(LOGGED_FIELDS.map((field) => [field, fields[field] ?? undefined]));
    log[level]({ team, agent, seq, data: logged }, type);
  }
}
