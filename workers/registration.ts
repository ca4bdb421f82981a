import { hostname } from 'node:os';
import { fireTimers } from '../store/agents/timers.ts';
import type { Signal } from '../store/queue/bus.ts';
import { inTeam } from '../store/transaction/in-team.ts';
import { pause, repeat } from '../store/upkeep/repeat.ts';
import { registerWorker, renewWorker, retireWorker } from '../store/workers.ts';
import type { FolderCache } from '../workspace/prepared/folder-cache.ts';
import { AgentRunner } from './loop/agent-runner.ts';
import { MergeRunner } from './merging/merge-runner.ts';
import type { WorkerConfig } from './worker-context.ts';
import { createWorkerContext } from './worker-context.ts';

export interface Registration {
  id: string;
  /** Resolves if the cluster gives this worker up for dead. */
  expired: Promise<void>;
  /** Hands everything over, allowing commands `graceMs` to finish. */
  end(graceMs: number): Promise<void>;
}

const MERGE_CONCURRENCY = 8;
const TIMER_CONCURRENCY = 4;
/** Worktrees are deleted until this long past the grace. The next worker in the data directory clears away the rest. */
const DISCARD_MS = 2_000;

/** Registers the worker under a new id, and has it take jobs and keep its lease until it is ended. */
export async function register(config: WorkerConfig, folders: FolderCache): Promise<Registration> {
  const { store, concurrency, leaseMs } = config;
  const [draining, ended, retired] = [new AbortController(), new AbortController(), new AbortController()];
  const worker = createWorkerContext(config, folders, draining.signal, ended.signal);
  await registerWorker(
    store,
    { id: worker.id, host: hostname(), pid: process.pid, concurrency, sandbox: worker.sandbox.confines },
    leaseMs,
  );

  const agents = concurrency > 0 ? new AgentRunner(worker, concurrency) : null;
  const merges = new MergeRunner(worker);
  const underWay = new Set<Promise<void>>();
  const track = (work: Promise<void>): Promise<void> => {
    const tracked: Promise<void> = work
      .catch((err: unknown) => store.log.warn({ err }, 'a job failed, and is left to the sweep'))
      .finally(() => underWay.delete(tracked));
    underWay.add(tracked);
    return tracked;
  };

  const onSignal = async (signal: Signal): Promise<void> => {
    if (signal.type === 'offer' && signal.worker === worker.id && (signal.job.pinned || agents?.hasFreeSlot))
      await agents?.run(signal.job);
    if (signal.type === 'revoked') await agents?.revoke(signal.agentId);
    if (signal.type === 'command-stopped') await worker.background.stop(signal.agentId, signal.name);
    if (signal.type === 'rate-limited') worker.traffic.pause(signal.model, signal.forMs);
    if (signal.type === 'withdrawn') merges.withdraw(signal.mergeId);
    if (signal.type === 'deleted' || signal.type === 'finished') {
      worker.conversations.dropTeam(signal.teamId);
      await worker.worktrees.expire(0, signal.teamId);
    }
  };
  const unsubscribe = store.bus.subscribe('workers', (signal) => track(onSignal(signal)));
  const consumers = [
    ...(agents ? [store.queue.consume('agent', concurrency, (job) => track(agents.run(job)))] : []),
    store.queue.consume('merge', MERGE_CONCURRENCY, (job) => track(merges.run(job.teamId))),
    store.queue.consume('timer', TIMER_CONCURRENCY, (job) => track(inTeam(store, job.teamId, fireTimers))),
  ];

  let expire: () => void;
  const expired = new Promise<void>((resolve) => {
    expire = resolve;
  });
  const heartbeat = async (): Promise<void> => {
    if (!(await renewWorker(store, worker.id, leaseMs))) expire();
  };
  const reconcile = (): Promise<unknown> =>
    Promise.all([agents, merges, worker.background, worker.mcp, worker.heldPrompts].map((part) => part?.reconcile()));
  const chores = [
    repeat({ name: 'the heartbeat', everyMs: leaseMs / 5, work: heartbeat }, retired.signal, store.log),
    repeat({ name: 'reconciling', everyMs: Math.min(leaseMs / 2, 2_000), work: reconcile }, draining.signal, store.log),
    repeat(
      {
        name: 'expiring worktrees',
        everyMs: Math.min(config.worktreeIdleMs, 10_000),
        work: () => worker.worktrees.expire(config.worktreeIdleMs),
      },
      draining.signal,
      store.log,
    ),
  ];

  return {
    id: worker.id,
    expired,
    async end(graceMs) {
      const outOfTime = AbortSignal.timeout(graceMs + DISCARD_MS);
      draining.abort();
      await Promise.all(consumers.map((consumer) => consumer.close()));
      await Promise.race([Promise.all(underWay), pause(graceMs, ended.signal)]);
      ended.abort();
      unsubscribe();
      await Promise.all([...underWay, worker.background.stop()]);
      await Promise.all([worker.mcp.closeAll(), worker.heldPrompts.endAll()]);
      await worker.acpTools.close();
      retired.abort();
      await Promise.all(chores);
      // Without this the lease runs out by itself, a little later.
      await retireWorker(store, worker.id).catch((err: unknown) =>
        store.log.warn({ err }, 'the worker could not sign off'),
      );
      await worker.worktrees
        .discardAll(outOfTime)
        .catch((err: unknown) => store.log.warn({ err }, 'worktrees are left to the next tidying'));
    },
  };
}
