import { spawn } from 'node:child_process';
import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '../client/index.ts';
import { DirectoryLocked } from '../store/connect/directory-lock.ts';
import { type Config, hasModelKey } from './config.ts';
import { findAddress, findToken } from './data-files.ts';
import { createLogger } from './logger.ts';
import { UsageError } from './usage-error.ts';

export interface Connection {
  client: Client;
  /** Stops the daemon, if this command started one for itself. */
  close(): Promise<void>;
}

/** What a command needs of a daemon that it has to start: only the records, agents run meanwhile, or run on. */
export type Need = 'records' | 'agents' | 'detached';

const START_PATIENCE_MS = 60_000;

const NO_KEY = `There is no model key. Set ANTHROPIC_API_KEY (or ANTHROPIC_AUTH_TOKEN) and run this again.
To see Muster work without a key, run "muster demo" (in a clone: npm start -- demo).`;

/** The daemon at MUSTER_URL, else the one that holds the data directory, else one of this command's own. */
export async function connect(config: Config, need: Need): Promise<Connection> {
  if (config.serverUrl) return attach(config, config.serverUrl);
  let hasSpawned = false;
  for (const deadline = Date.now() + START_PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
    const url = await findAddress(config);
    if (url && (await answers(url))) return attach(config, url);
    if (need !== 'records' && !hasModelKey(config)) throw new Error(NO_KEY);
    if (need === 'detached') {
      if (!hasSpawned) spawnDaemon(config);
      hasSpawned = true;
      continue;
    }
    // Whoever holds the directory and does not answer is starting or stopping.
    const own = await host(config, need).catch((error: unknown) =>
      error instanceof DirectoryLocked ? null : Promise.reject(error),
    );
    if (own) return own;
  }
  throw new Error(`No daemon on ${config.dataDir} answers.${hasSpawned ? ` See ${logPath(config)}.` : ''}`);
}

function answers(url: string): Promise<boolean> {
  return fetch(`${url}/healthz`, { signal: AbortSignal.timeout(5_000) }).then(
    (response) => response.ok,
    () => false,
  );
}

async function attach(config: Config, url: string): Promise<Connection> {
  const token = await findToken(config);
  if (!token) throw new UsageError(`Set MUSTER_TOKEN to the token of the daemon at ${url}.`);
  return { client: new Client({ url, token }), close: () => Promise.resolve() };
}

async function host(config: Config, need: Need): Promise<Connection> {
  const { startDaemon } = await import('./daemon.ts');
  const daemon = await startDaemon(
    config,
    { server: 'anywhere', worker: need === 'agents' },
    createLogger(config.logLevel ?? 'error'),
  );
  return { client: new Client(daemon), close: daemon.stop };
}

const logPath = ({ dataDir }: Config): string => join(dataDir, 'daemon.log');

function spawnDaemon(config: Config): void {
  mkdirSync(config.dataDir, { recursive: true, mode: 0o700 });
  const log = openSync(logPath(config), 'a', 0o600);
  const env = { ...config.env, MUSTER_DATA_DIR: config.dataDir };
  const daemon = spawn(process.execPath, [process.argv[1] ?? '', 'serve'], {
    env,
    cwd: '/',
    detached: true,
    stdio: ['ignore', log, log],
  });
  daemon.unref();
  process.stderr.write(`Started a daemon (process ${daemon.pid}). Its log is ${logPath(config)}.\n`);
}
