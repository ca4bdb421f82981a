import type { JobsOptions } from 'bullmq';
import type { Logger } from 'pino';

interface JobBase {
  /** A job is not added while another with its id waits, so the sweep may offer it again and again. */
  id: string;
  teamId: string;
  delayMs?: number;
}

export interface AgentJob extends JobBase {
  kind: 'agent';
  agentId: number;
  /** The worker that has the agent's worktree. */
  home: string | null;
  /** No other worker may run it. */
  pinned: boolean;
}

/** A job only says where to look. Losing one, or running one twice, is harmless. */
export type Job = AgentJob | (JobBase & { kind: 'merge' }) | (JobBase & { kind: 'timer' });
export type JobOf<Kind extends Job['kind']> = Extract<Job, { kind: Kind }>;

export interface Consumer {
  /** Stops taking jobs, without waiting for those under way. */
  close(): Promise<void>;
}

/** A job whose taker vanished keeps its id from being added again. BullMQ's defaults would take a minute to free it. */
export const CONSUMER_OPTIONS = { lockDuration: 10_000, stalledInterval: 5_000, runRetryDelay: 500 };

/** BullMQ's classes, bound to Redis or to the embedded database. */
export interface QueueBackend {
  producer(name: string): Consumer & {
    addBulk(jobs: { name: string; data: Job; opts: JobsOptions }[]): Promise<unknown>;
  };
  consumer(name: string, concurrency: number, run: (job: { data: Job }) => Promise<void>): Consumer;
}

/** One BullMQ queue for each kind of job, so that a slow `verify` holds up no agent and no timer. */
export class JobQueue {
  readonly #backend: QueueBackend;
  readonly #log: Logger;
  readonly #producers: Record<Job['kind'], ReturnType<QueueBackend['producer']>>;

  constructor(backend: QueueBackend, log: Logger) {
    this.#backend = backend;
    this.#log = log;
    this.#producers = {
      agent: backend.producer('agent'),
      merge: backend.producer('merge'),
      timer: backend.producer('timer'),
    };
  }

  /** Neither waits nor fails: the change is committed already, and the sweep adds jobs that went missing. */
  add(jobs: readonly Job[]): void {
    for (const [kind, producer] of Object.entries(this.#producers)) {
      const bulk = jobs
        .filter((job) => job.kind === kind)
        .map((job) => ({
          name: kind,
          data: job,
          opts: { jobId: job.id, delay: job.delayMs ?? 0, removeOnComplete: true, removeOnFail: true },
        }));
      if (bulk.length === 0) continue;
      producer.addBulk(bulk).catch((err: unknown) => this.#log.debug({ err }, 'a job is left to the sweep'));
    }
  }

  consume<Kind extends Job['kind']>(
    kind: Kind,
    concurrency: number,
    run: (job: JobOf<Kind>) => Promise<void>,
  ): Consumer {
    return this.#backend.consumer(kind, concurrency, ({ data }) =>
      run(data as JobOf<Kind>).catch((err: unknown) => this.#log.warn({ err, job: data }, 'a job failed')),
    );
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.#producers).map((producer) => producer.close()));
  }
}
