import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Option } from 'commander';
import { SIGN_IN_MINUTES } from '../../server/access/sign-in.ts';
import { DirectoryLocked } from '../../store/connect/directory-lock.ts';
import type { Command } from '../command.ts';
import { type Config, readConfig } from '../config/config.ts';
import type { Daemon, Roles } from '../daemon/daemon.ts';
import { findLiveAddress, tokenPath } from '../daemon/data-files.ts';
import { createLogger } from '../daemon/logger.ts';
import { interruption } from '../terminal/signals.ts';
import { UsageError } from '../usage-error.ts';

/** What a stop may take beyond the drain, before the process gives up on a dependency that does not answer. */
const STOP_MARGIN_MS = 4_000;
const STANDBY_POLL_MS = 250;

export function addServeCommands(program: Command): void {
  program
    .command('serve')
    .description('serve the API and the dashboard, and run a worker')
    .option('--no-worker', 'serve only; other processes run the agents')
    .addOption(new Option('--standby', 'how run --detach starts a daemon').hideHelp())
    .examples('muster serve', 'MUSTER_HOST=0.0.0.0 MUSTER_PORT=8080 muster serve')
    .action(({ worker, standby }: { worker: boolean; standby?: boolean }) =>
      runDaemon({ server: standby ? 'anywhere' : 'configured', worker }, standby),
    );
  program
    .command('worker')
    .description('run a worker alone (cluster mode)')
    .examples('MUSTER_CONCURRENCY=16 muster worker')
    .action(() => runDaemon({ server: false, worker: true }));
}

/** Starts once no transient daemon holds the data directory. Null when a lasting one does: it will do the work. */
async function startWhenFree(
  config: Config,
  start: () => Promise<Daemon>,
  interrupted: AbortSignal,
): Promise<Daemon | null> {
  for (; !interrupted.aborted; await sleep(STANDBY_POLL_MS)) {
    const holder = await findLiveAddress(config);
    if (holder?.isTransient) continue;
    if (holder) return null;
    try {
      return await start();
    } catch (error) {
      if (!(error instanceof DirectoryLocked)) throw error;
    }
  }
  return null;
}

async function runDaemon(roles: Roles, isStandby = false): Promise<void> {
  const config = readConfig(process.env);
  if (!roles.server && !config.cluster) {
    throw new UsageError(
      'A worker alone needs MUSTER_DATABASE_URL and MUSTER_REDIS_URL. In embedded mode, "muster serve" has one built in.',
    );
  }
  const log = createLogger(config.logLevel ?? 'info');
  const interrupted = interruption();
  const { startDaemon } = await import('../daemon/daemon.ts');
  const start = (): Promise<Daemon> => startDaemon(config, roles, log);
  const daemon = await (isStandby ? startWhenFree(config, start, interrupted) : start());
  if (!daemon) return;

  const token = config.token ? 'MUSTER_TOKEN' : tokenPath(config);
  console.log(
    roles.server
      ? `Muster is listening on ${daemon.url} (${daemon.store.mode} mode). The token is in ${token}.`
      : 'The worker is running.',
  );
  // No one is there to open a standby's link.
  if (roles.server && !isStandby)
    console.log(`Open the dashboard (once, within ${SIGN_IN_MINUTES} minutes): ${daemon.signInLink('/')}`);

  if (!interrupted.aborted) await once(interrupted, 'abort');
  log.info({ signal: interrupted.reason }, 'stopping');
  setTimeout(() => {
    log.warn('stopping took too long; leases will run out by themselves');
    process.exit(1);
  }, config.drainMs + STOP_MARGIN_MS);
  await daemon.stop();
}
