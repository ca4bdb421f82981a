import { once } from 'node:events';
import type { Command } from 'commander';
import { hasModelKey, readConfig } from '../config.ts';
import type { Roles } from '../daemon.ts';
import { tokenPath } from '../data-files.ts';
import { createLogger } from '../logger.ts';
import { interruption } from '../signals.ts';
import { UsageError } from '../usage-error.ts';

/** What a stop may take beyond the drain, before the process gives up on a dependency that does not answer. */
const STOP_MARGIN_MS = 4_000;

export function addServeCommands(program: Command): void {
  program
    .command('serve')
    .description('serve the API, and run a worker')
    .option('--no-worker', 'serve only; other processes run the agents')
    .action(({ worker }: { worker: boolean }) => runDaemon({ server: 'configured', worker }));
  program
    .command('worker')
    .description('run a worker alone (cluster mode)')
    .action(() => runDaemon({ server: false, worker: true }));
}

async function runDaemon(roles: Roles): Promise<void> {
  const config = readConfig(process.env);
  if (!roles.server && !config.cluster) {
    throw new UsageError(
      'A worker alone needs MUSTER_DATABASE_URL and MUSTER_REDIS_URL. In embedded mode, "muster serve" has one built in.',
    );
  }
  const log = createLogger(config.logLevel ?? 'info');
  const interrupted = interruption();
  const { startDaemon } = await import('../daemon.ts');
  const daemon = await startDaemon(config, roles, log);

  if (roles.worker && !hasModelKey(config))
    log.warn('there is no model key, so agents will fail; set ANTHROPIC_API_KEY');
  const token = config.token ? 'MUSTER_TOKEN' : tokenPath(config);
  console.log(
    roles.server
      ? `Muster is listening on ${daemon.url} (${daemon.store.mode} mode). The token is in ${token}.`
      : 'The worker is running.',
  );

  if (!interrupted.aborted) await once(interrupted, 'abort');
  log.info({ signal: interrupted.reason }, 'stopping');
  setTimeout(() => {
    log.warn('stopping took too long; leases will run out by themselves');
    process.exit(1);
  }, config.drainMs + STOP_MARGIN_MS);
  await daemon.stop();
}
