import type { Permissions } from '../permissions/permissions.ts';
import type { AgentRun } from '../run/agent-run.ts';
import type { DriverPhase } from '../run/next-phase.ts';
import type { WorkerContext } from '../worker-context.ts';
import type { AgentWorktree } from '../worktrees/agent-worktree.ts';

/** How one kind of agent takes its steps. Leases, files, the end of a turn and landing are the same for all. */
export interface Driver {
  /** Whether it has made calls that have no result yet. */
  hasOpenCalls(): boolean;
  /** Does one thing, and commits it. */
  advance(phase: DriverPhase): Promise<void>;
  /** The run has ended with nothing under way, and the agent may come back to this worker. */
  suspend?(): void;
}

export interface DriverContext {
  run: AgentRun;
  files: AgentWorktree;
  permissions: Permissions;
}

/** Makes the driver for one run of one agent. */
export type StartDriver = (context: DriverContext, worker: WorkerContext) => Promise<Driver>;
