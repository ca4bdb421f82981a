import { setTimeout as sleep } from 'node:timers/promises';
import type { Worker } from '../../schema/api/worker.ts';
import type { Config } from '../config/config.ts';
import { type DaemonClient, isRefusal } from '../connection/daemon-client.ts';
import { warn } from '../terminal/output.ts';

const WORKER_PATIENCE_MS = 2_000;

/** A daemon that has only just started answers a moment before its worker registers. */
async function listWorkers(daemon: DaemonClient): Promise<Worker[]> {
  for (const deadline = Date.now() + WORKER_PATIENCE_MS; ; await sleep(100)) {
    const workers = await daemon.list('listWorkers', {});
    if (workers.length > 0 || Date.now() > deadline) return workers;
  }
}

/**
 * Whether commands are known to run in a sandbox. The daemon may be one that was started earlier, or elsewhere, with
 * other settings than this command's. `noSandbox` is the warning for when they do not.
 */
export async function checkWorkers(daemon: DaemonClient, { sandboxMode }: Config, noSandbox: string): Promise<boolean> {
  // A person does not see the workers, but the server sees to it that their teams are confined.
  if ((await daemon.call('getAccess', {})).limits?.unsandboxed === false) return true;
  const workers = await listWorkers(daemon).catch((error: unknown) => {
    // A team's token can resume its team, and may not see the workers.
    if (isRefusal(error, 'forbidden') && sandboxMode !== 'required') return null;
    throw error;
  });
  if (workers === null) return false;
  if (workers.length === 0) warn('No worker is running, so the team waits until one starts.');
  if (workers.every(({ sandbox }) => sandbox)) return workers.length > 0;
  if (sandboxMode === 'required')
    throw new Error(
      'MUSTER_SANDBOX is required, and the daemon has a worker with no sandbox. Restart that with MUSTER_SANDBOX=required.',
    );
  warn(noSandbox);
  return false;
}

export const NO_SANDBOX =
  'There is no sandbox: commands need approval or --allowedTools, and then run unconfined. To get one, install bubblewrap on Linux and leave MUSTER_SANDBOX unset.';
