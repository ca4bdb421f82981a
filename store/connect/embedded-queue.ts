import { setImmediate } from 'node:timers/promises';
import { createPostgresBackend, withBackend } from 'bullmq';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import { CONSUMER_OPTIONS, type Job, type QueueBackend } from '../queue/job-queue.ts';
import type { PglitePool } from './pglite-pool.ts';

/** BullMQ's bulk add makes a temporary table, which costs as much as adding this many jobs one by one. */
const FEWEST_IN_BULK = 12;

/**
 * BullMQ on the embedded database. A job that is due and finds a free slot is handed over at once: storing, claiming
 * and finishing it would cost as much as a step, and the sweep makes up for any job that is lost.
 */
export function embeddedQueue(connection: PglitePool, log: Logger): QueueBackend {
  const { Queue, Worker } = withBackend(createPostgresBackend);
  const onError = (err: Error): void => log.warn({ err }, 'the queue reported an error');
  /** By queue. Each says whether it has taken the job. */
  const takers = new Map<string, (job: { data: Job }) => boolean>();
  return {
    producer(name) {
      const queue = new Queue(name, { connection }).on('error', onError);
      return {
        async addBulk(jobs) {
          // They would pile up while they waited for room, and the sweep adds them again.
          if (!connection.hasRoom()) return;
          const left = jobs.filter((job) => job.opts.delay || !takers.get(name)?.(job));
          if (left.length >= FEWEST_IN_BULK) await queue.addBulk(left);
          else for (const { name, data, opts } of left) await queue.add(name, data, opts);
        },
        close: () => queue.close(),
      };
    },
    consumer(name, concurrency, run) {
      const slots = pLimit(concurrency);
      // PGlite answers without a turn of the event loop, so a run of short jobs would starve every socket.
      const runInTurn: typeof run = (job) => slots(() => setImmediate(job).then(run));
      takers.set(name, (job) => {
        if (slots.activeCount >= concurrency) return false;
        void runInTurn(job);
        return true;
      });
      const worker = new Worker(name, runInTurn, { ...CONSUMER_OPTIONS, connection, concurrency }).on('error', onError);
      return {
        close() {
          takers.delete(name);
          return worker.close(true);
        },
      };
    },
  };
}
