import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import { fireTimers } from '../store/agents/timers.ts';
import type { Signal } from '../store/queue/bus.ts';
import type { Store } from '../store/store.ts';
import { inTeam } from '../store/transaction/in-team.ts';
import { pause, repeat } from '../store/upkeep/repeat.ts';
import { registerWorker, renewWorker, retireWorker } from '../store/workers.ts';
import type { UserSettings } from '../workspace/environment/settings.ts';
import { mirroredObjects } from '../workspace/hub/mirrored-objects.ts';
import { directObjects, type HubServer, type TeamAddress } from '../workspace/hub/team-objects.ts';
import type { Layout } from '../workspace/layout.ts';
import type { Environment } from '../workspace/process/program.ts';
import type { Sandbox } from '../workspace/sandbox/sandbox.ts';
import { RestingConversations } from './conversation/cache.ts';
import { AgentRunner } from './loop/agent-runner.ts';
import { McpConnections } from './mcp/connections.ts';
import { MergeRunner } from './merging/merge-runner.ts';
import type { ModelProvider } from './models/model.ts';
import { ModelTraffic } from './models/traffic.ts';
import type { Life } from './worker-context.ts';
import { BackgroundCommands } from './worktrees/background.ts';
import { SharedSnapshots } from './worktrees/shared-snapshots.ts';
import { WorktreeCache } from './worktrees/worktree-cache.ts';

export interface WorkerConfig {
  store: Store;
  layout: Layout;
  model: ModelProvider;
  /** Where to mirror the hubs from. Without it, they are read in place. */
  hubServer: HubServer | null;
  sandbox: Sandbox | null;
  userEnv: Environment;
  userSettings: UserSettings;
  /** Agents at once. With 0 the worker only merges and checks, and needs no model. */
  concurrency: number;
  leaseMs: number;
  /** How long commands that are under way get to finish when the worker stops. */
  drainMs: number;
  worktreeIdleMs: number;
}

export interface Shift {
  /** Resolves if the cluster gives this life up for dead. */
  disowned: Promise<void>;
  /** Hands everything over, allowing commands `graceMs` to finish. */
  end(graceMs: number): Promise<void>;
}

const MERGE_CONCURRENCY = 8;
const TIMER_CONCURRENCY = 4;
/** Worktrees are deleted until this long past the grace. The next worker in the data directory clears away the rest. */
const DISCARD_MS = 2_000;

/** Registers a new life of the worker, and has it take jobs and keep its lease until it is ended. */
export async function startShift(config: WorkerConfig): Promise<Shift> {
  const { store, concurrency, leaseMs } = config;
  const [draining, ended, retired] = [new AbortController(), new AbortController(), new AbortController()];
  const life = newLife(config, draining.signal, ended.signal);
  await registerWorker(
    store,
    { id: life.id, host: hostname(), pid: process.pid, concurrency, sandbox: life.sandbox !== null },
    leaseMs,
  );

  const agents = concurrency > 0 ? new AgentRunner(life, concurrency) : null;
  const merges = new MergeRunner(life);
  const underWay = new Set<Promise<void>>();
  const track = (work: Promise<void>): Promise<void> => {
    const tracked: Promise<void> = work
      .catch((err: unknown) => store.log.warn({ err }, 'a job failed, and is left to the sweep'))
      .finally(() => underWay.delete(tracked));
    underWay.add(tracked);
    return tracked;
  };

  const onSignal = async (signal: Signal): Promise<void> => {
    if (signal.type === 'offer' && signal.worker === life.id && (signal.job.pinned || agents?.hasFreeSlot))
      await agents?.run(signal.job);
    if (signal.type === 'revoked') await agents?.revoke(signal.agentId);
    if (signal.type === 'command-stopped') await life.background.stop(signal.agentId, signal.name);
    if (signal.type === 'rate-limited') life.traffic.pause(signal.model, signal.forMs);
    if (signal.type === 'withdrawn') merges.withdraw(signal.mergeId);
    if (signal.type === 'deleted') {
      life.resting.dropTeam(signal.teamId);
      await life.worktrees.expire(0, signal.teamId);
    }
  };
  const unsubscribe = store.bus.subscribe('workers', (signal) => track(onSignal(signal)));
  const consumers = [
    ...(agents ? [store.queue.consume('agent', concurrency, (job) => track(agents.run(job)))] : []),
    store.queue.consume('merge', MERGE_CONCURRENCY, (job) => track(merges.run(job.teamId))),
    store.queue.consume('timer', TIMER_CONCURRENCY, (job) => track(inTeam(store, job.teamId, fireTimers))),
  ];

  let disown: () => void;
  const disowned = new Promise<void>((resolve) => {
    disown = resolve;
  });
  const heartbeat = async (): Promise<void> => {
    if (!(await renewWorker(store, life.id, leaseMs))) disown();
  };
  const reconcile = (): Promise<unknown> =>
    Promise.all([agents?.reconcile(), merges.reconcile(), life.background.reconcile(), life.mcp.reconcile()]);
  const chores = [
    repeat({ name: 'the heartbeat', everyMs: leaseMs / 5, work: heartbeat }, retired.signal, store.log),
    repeat({ name: 'reconciling', everyMs: Math.min(leaseMs / 2, 2_000), work: reconcile }, draining.signal, store.log),
    repeat(
      {
        name: 'expiring worktrees',
        everyMs: Math.min(config.worktreeIdleMs, 10_000),
        work: () => life.worktrees.expire(config.worktreeIdleMs),
      },
      draining.signal,
      store.log,
    ),
  ];

  return {
    disowned,
    async end(graceMs) {
      const outOfTime = AbortSignal.timeout(graceMs + DISCARD_MS);
      draining.abort();
      await Promise.all(consumers.map((consumer) => consumer.close()));
      await Promise.race([Promise.all(underWay), pause(graceMs, ended.signal)]);
      ended.abort();
      unsubscribe();
      await Promise.all([...underWay, life.background.stop()]);
      await life.mcp.closeAll();
      retired.abort();
      await Promise.all(chores);
      // Without this the lease runs out by itself, a little later.
      await retireWorker(store, life.id).catch((err: unknown) =>
        store.log.warn({ err }, 'the worker could not sign off'),
      );
      await life.worktrees
        .discardAll(outOfTime)
        .catch((err: unknown) => store.log.warn({ err }, 'worktrees are left to the next tidying'));
    },
  };
}

function newLife(
  { store, layout, model, hubServer, sandbox, userEnv, userSettings }: WorkerConfig,
  draining: AbortSignal,
  ended: AbortSignal,
): Life {
  const id = randomUUID();
  setMaxListeners(0, draining, ended);
  const worktrees = new WorktreeCache(store.db, layout, id, sandbox, userSettings, draining);
  const life = {
    id,
    store,
    layout,
    model,
    traffic: new ModelTraffic(store.bus),
    draining,
    ended,
    sandbox,
    userEnv,
    userSettings,
    resting: new RestingConversations(),
    worktrees,
    snapshots: new SharedSnapshots(worktrees, ended),
    background: new BackgroundCommands(store, id),
    objectsOf: (team: TeamAddress) =>
      hubServer ? mirroredObjects(layout, team, hubServer) : directObjects(layout, team, store.mode === 'cluster'),
  };
  return { ...life, mcp: new McpConnections(life) };
}
