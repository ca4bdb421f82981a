import type { Store } from '../store/store.ts';
import type { UserSettings } from '../workspace/environment/settings.ts';
import type { TeamAddress, TeamObjects } from '../workspace/hub/team-objects.ts';
import type { Layout } from '../workspace/layout.ts';
import type { Environment } from '../workspace/process/program.ts';
import type { Sandbox } from '../workspace/sandbox/sandbox.ts';
import type { RestingConversations } from './conversation/cache.ts';
import type { McpConnections } from './mcp/connections.ts';
import type { ModelProvider } from './models/model.ts';
import type { ModelTraffic } from './models/traffic.ts';
import type { BackgroundCommands } from './worktrees/background.ts';
import type { SharedSnapshots } from './worktrees/shared-snapshots.ts';
import type { WorktreeCache } from './worktrees/worktree-cache.ts';

/**
 * One registration of a worker, and what belongs to it. A worker that was given up for dead, perhaps after being
 * frozen, starts a new life with a new id and new folders, and keeps nothing of the old one.
 */
export interface Life {
  id: string;
  store: Store;
  layout: Layout;
  model: ModelProvider;
  traffic: ModelTraffic;
  /** Null when nothing confines commands on this worker. */
  sandbox: Sandbox | null;
  /** The daemon's own variables. */
  userEnv: Environment;
  /** What commands get of those, and of the user's home. */
  userSettings: UserSettings;
  resting: RestingConversations;
  worktrees: WorktreeCache;
  snapshots: SharedSnapshots;
  background: BackgroundCommands;
  mcp: McpConnections;
  objectsOf(team: TeamAddress): TeamObjects;
  /** The worker wants to hand its work over: nothing new begins, and model calls are dropped. */
  draining: AbortSignal;
  /** Whatever is still under way must stop now. */
  ended: AbortSignal;
}
