import { homedir } from 'node:os';
import type { Logger } from 'pino';
import type { UserSettings } from '../../workspace/environment/settings.ts';
import { proxyChooser } from '../../workspace/network/machine-proxy.ts';
import { detectBubblewrap, SandboxUnavailable } from '../../workspace/sandbox/bubblewrap/detect.ts';
import { NO_SANDBOX, type Sandbox } from '../../workspace/sandbox/sandbox.ts';
import type { Config } from '../config/config.ts';

/** Throws `SandboxUnavailable`, with the cause and its remedy. */
export function detectSandbox(
  { env, dataDir }: Pick<Config, 'env' | 'dataDir'>,
  named: string[] = [],
): Promise<Sandbox> {
  return detectBubblewrap(
    { searchPath: env.PATH ?? '', home: env.HOME || homedir(), dataDir, named },
    proxyChooser(env),
  );
}

/** What the user's settings and other vendors' agents need to have in view. */
export function pathsToShow({ acpPrograms }: Config, { paths }: UserSettings): string[] {
  return [...paths, ...acpPrograms.flatMap(({ readablePaths }) => readablePaths)];
}

/** The sandbox that a worker is to use, with the `named` paths in view. The data directory must exist. */
export async function chooseSandbox(
  { sandboxMode, dataDir, env }: Config,
  named: string[],
  log: Logger,
): Promise<Sandbox> {
  if (sandboxMode === 'off') return NO_SANDBOX;
  try {
    return await detectSandbox({ env, dataDir }, named);
  } catch (error) {
    if (!(error instanceof SandboxUnavailable)) throw error;
    if (sandboxMode === 'required')
      throw new Error(`MUSTER_SANDBOX is required, and there is no sandbox. ${error.message}`);
    log.warn(`There is no sandbox, so nothing confines a command once it is approved. ${error.message}`);
    return NO_SANDBOX;
  }
}
