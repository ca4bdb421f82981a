import { EventEmitter } from 'node:events';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import type { DeltaFrame, TeamEvent } from '../../schema/api/events.ts';
import type { AgentJob } from './job-queue.ts';

export type Signal =
  /** A commit's events come along if they are small, which spares each listener a query. */
  | { type: 'events'; lastSeq: number; events?: TeamEvent[] }
  | { type: 'logged'; teamId: string; types: string[] }
  | { type: 'webhook-added' }
  | { type: 'deleted'; teamId: string }
  | DeltaFrame
  /** A reader has missed some of what the team's agents are writing. */
  | { type: 'live-text-missed'; teamId: string }
  | { type: 'revoked'; agentId: number }
  | { type: 'command-stopped'; agentId: number; name: string }
  | { type: 'rate-limited'; model: string; forMs: number }
  | { type: 'withdrawn'; mergeId: number }
  | { type: 'offer'; worker: string; job: AgentJob }
  | { type: 'publish'; teamId: string }
  | { type: 'forge-link-due'; id: number }
  /** Its pull request was merged or closed, so its worktrees will not be needed again. */
  | { type: 'finished'; teamId: string };

export type Topic = `team:${string}` | 'workers' | 'servers';

/** Carries hints between processes. Any of them may be lost, so every listener also polls the database. */
export interface Bus {
  publish(topic: Topic, signal: Signal): void;
  /** Returns the function that unsubscribes. */
  subscribe(topic: Topic, listener: (signal: Signal) => void): () => void;
}

export function localBus(): Bus {
  const emitter = new EventEmitter().setMaxListeners(0);
  return {
    publish: (topic, signal) => void emitter.emit(topic, signal),
    subscribe(topic, listener) {
      emitter.on(topic, listener);
      return () => emitter.off(topic, listener);
    },
  };
}

const MOST_EVENT_CHARS = 32_000;

function textOf(signal: Signal): string {
  const text = JSON.stringify(signal);
  return signal.type === 'events' && text.length > MOST_EVENT_CHARS
    ? JSON.stringify({ ...signal, events: undefined })
    : text;
}

export function redisBus(publisher: Redis, subscriber: Redis, prefix: string, log: Logger): Bus {
  const emitter = new EventEmitter().setMaxListeners(0);
  const noteLoss = (err: unknown): void => log.debug({ err }, 'Redis dropped a hint');
  subscriber.on('message', (channel, text) => emitter.emit(channel, JSON.parse(text)));
  return {
    publish(topic, signal) {
      // A commit has several signals, and one write to the socket takes them all.
      const socket = publisher.status === 'ready' ? publisher.stream : null;
      socket?.cork();
      publisher.publish(`${prefix}:${topic}`, textOf(signal)).catch(noteLoss);
      queueMicrotask(() => socket?.uncork());
    },
    subscribe(topic, listener) {
      const channel = `${prefix}:${topic}`;
      if (emitter.listenerCount(channel) === 0) subscriber.subscribe(channel).catch(noteLoss);
      emitter.on(channel, listener);
      return () => {
        emitter.off(channel, listener);
        if (emitter.listenerCount(channel) === 0) subscriber.unsubscribe(channel).catch(noteLoss);
      };
    },
  };
}
