import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Store } from '../store/store.ts';
import type { UserSettings } from '../workspace/environment/settings.ts';
import { mirroredObjects } from '../workspace/hub/mirrored-objects.ts';
import type { HubServer, TeamAddress, TeamObjects } from '../workspace/hub/team-objects.ts';
import { directObjects } from '../workspace/hub/team-objects.ts';
import type { Layout } from '../workspace/layout.ts';
import type { FolderCache } from '../workspace/prepared/folder-cache.ts';
import type { Environment } from '../workspace/process/spawn.ts';
import type { Sandbox } from '../workspace/sandbox/sandbox.ts';
import { HeldPrompts } from './acp/held-prompts.ts';
import type { AcpProgram } from './acp/program.ts';
import { ToolEndpoint } from './acp/tool-endpoint.ts';
import { CommandQueue } from './commands/command-queue.ts';
import { TeamRuns } from './commands/team-runs.ts';
import { ConversationCache } from './conversation/cache.ts';
import { McpConnections } from './mcp/connections.ts';
import type { ModelProvider } from './models/model.ts';
import { ModelTraffic } from './models/traffic.ts';
import { isLightCommand } from './permissions/light-commands.ts';
import type { WorktreeHost } from './worktrees/agent-worktree.ts';
import { BackgroundCommands } from './worktrees/background.ts';
import { Setups } from './worktrees/setups.ts';
import { SharedSnapshots } from './worktrees/shared-snapshots.ts';
import { WorktreeCache } from './worktrees/worktree-cache.ts';

export interface WorkerConfig {
  store: Store;
  layout: Layout;
  model: ModelProvider;
  /** Other vendors' agents that this worker can start. */
  acpPrograms: readonly AcpProgram[];
  /** Where to mirror the hubs from. Without it, they are read in place. */
  hubServer: HubServer | null;
  /** Null when nothing confines commands on this worker. */
  sandbox: Sandbox;
  /** The daemon's own variables. */
  userEnv: Environment;
  /** What commands get of those, and of the user's home. */
  userSettings: UserSettings;
  /** Agents at once. With 0 the worker only merges and checks, and needs no model. */
  concurrency: number;
  /** Heavy commands at once. */
  cores: number;
  leaseMs: number;
  /** How long commands that are under way get to finish when the worker stops. */
  drainMs: number;
  worktreeIdleMs: number;
  /** The most that prepared trees and download caches may take, beside those in use. */
  cacheBytes: number;
}

/**
 * What belongs to one registration of a worker. One that was given up for dead, perhaps after being frozen, registers
 * again with a new id and new folders, and keeps none of this.
 */
export interface WorkerContext extends WorkerConfig, WorktreeHost {
  commands: CommandQueue;
  traffic: ModelTraffic;
  conversations: ConversationCache;
  mcp: McpConnections;
  acpTools: ToolEndpoint;
  heldPrompts: HeldPrompts;
  /** The worker wants to hand its work over: nothing new begins, and model calls are dropped. */
  draining: AbortSignal;
  /** Whatever is still under way must stop now. */
  ended: AbortSignal;
}

export function createWorkerContext(
  config: WorkerConfig,
  folders: FolderCache,
  draining: AbortSignal,
  ended: AbortSignal,
): WorkerContext {
  const { store, layout, hubServer, sandbox, userSettings, cores } = config;
  const id = randomUUID();
  setMaxListeners(0, draining, ended);
  const worktrees = new WorktreeCache(id, { db: store.db, layout, sandbox, userSettings, draining });
  const commands = new CommandQueue({ worker: id, store, cores, draining, isLight: isLightCommand });
  const runs = new TeamRuns(id, store, commands);
  const setups = new Setups({ db: store.db, sandbox, userSettings, folders, worktrees, runs });
  const objectsOf = (team: TeamAddress): TeamObjects =>
    hubServer
      ? mirroredObjects(layout, team, hubServer, config.leaseMs)
      : directObjects(layout, team, store.mode === 'cluster');
  return {
    ...config,
    id,
    draining,
    ended,
    worktrees,
    setups,
    commands,
    runs,
    objectsOf,
    snapshots: new SharedSnapshots(worktrees, ended, store.log),
    background: new BackgroundCommands(store, id),
    traffic: new ModelTraffic(store.bus),
    conversations: new ConversationCache(),
    acpTools: new ToolEndpoint(store.log),
    heldPrompts: new HeldPrompts(store.db),
    mcp: new McpConnections({ id, store, layout, userSettings, worktrees, setups, runs, objectsOf }),
  };
}
