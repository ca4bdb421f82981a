import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fetch } from 'undici';
import { Client } from '../../client/index.ts';
import { awakeDeadline } from '../../schema/basics/awake-time.ts';
import { DirectoryLocked } from '../../store/connect/directory-lock.ts';
import type { Config } from '../config/config.ts';
import { findLiveAddress, findToken } from '../daemon/data-files.ts';
import { createLogger } from '../daemon/logger.ts';
import { note, warn } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';
import { type WantedTypes, whyCannotRun } from './runnable.ts';

export interface Connection {
  client: Client;
  /** This command runs the daemon. */
  isOwn: boolean;
  /** The daemon ends with the command that runs it. */
  isTransient: boolean;
  /** Stops the daemon, if it is this command's own. */
  close(): Promise<void>;
}

/**
 * What a command needs of a daemon that it has to start: only the records, also `setup` and `verify` run, also agents
 * run meanwhile, or agents that run on.
 */
export type Need = 'records' | 'checks' | 'agents' | 'detached';

export const needsModel = (need: Need): boolean => need === 'agents' || need === 'detached';

const START_PATIENCE_MS = 120_000;

/** Node 20's own `fetch` never settles when the first connection of a process is closed at once. */
const clientOf = ({ url, token }: { url: string; token: string }): Client => new Client({ url, token, fetch });

/** The daemon at MUSTER_URL, else the one that holds the data directory, else one of this command's own. */
export async function connect(config: Config, need: Need, wanted?: WantedTypes): Promise<Connection> {
  let detached: ChildProcess | undefined;
  for (const deadline = awakeDeadline(START_PATIENCE_MS); !deadline.aborted; await sleep(100)) {
    const hasFailed = Boolean(detached?.exitCode ?? detached?.signalCode);
    const found = await findDaemon(config);
    if (found && !(need === 'detached' && found.isTransient)) return found;
    const obstacle = needsModel(need) && whyCannotRun(config, wanted);
    if (obstacle) throw new Error(obstacle);
    if (hasFailed) throw new Error(`The daemon did not start. See ${logPath(config)}.`);
    if (need === 'detached') detached ??= spawnDaemon(config);
    // A transient daemon serves for now, and the detached one takes over when it ends.
    const connection = need === 'detached' ? found : await host(config, need);
    if (connection) return connection;
  }
  throw new Error(`No daemon on ${config.dataDir} answers.${detached ? ` See ${logPath(config)}.` : ''}`);
}

/** A daemon that is there already. */
export async function findDaemon(config: Config): Promise<Connection | null> {
  const address = config.serverUrl ? { url: config.serverUrl, isTransient: false } : await findLiveAddress(config);
  if (!address) return null;
  const { url, isTransient } = address;
  const token = await findToken(config);
  if (!token) throw new UsageError(`Set MUSTER_TOKEN to the token of the daemon at ${url}.`);
  return { client: clientOf({ url, token }), isOwn: false, isTransient, close: () => Promise.resolve() };
}

/** Null when another holds the directory: since it did not answer, it is starting or stopping. */
async function host(config: Config, need: Need): Promise<Connection | null> {
  const { startDaemon } = await import('../daemon/daemon.ts');
  try {
    const daemon = await startDaemon(
      { ...config, isTransient: true, concurrency: needsModel(need) ? config.concurrency : 0 },
      { server: 'anywhere', worker: need !== 'records' },
      createLogger(config.logLevel ?? 'error'),
    );
    if (need === 'agents') warnOfModel(config);
    return { client: clientOf(daemon), isOwn: true, isTransient: true, close: daemon.stop };
  } catch (error) {
    if (error instanceof DirectoryLocked) return null;
    throw error;
  }
}

/** The log of a daemon that a command starts is out of sight. */
function warnOfModel({ modelWarning }: Config): void {
  if (modelWarning) warn(`Warning: ${modelWarning}`);
}

const logPath = ({ dataDir }: Config): string => join(dataDir, 'daemon.log');

function spawnDaemon(config: Config): ChildProcess {
  mkdirSync(config.dataDir, { recursive: true, mode: 0o700 });
  const log = openSync(logPath(config), 'a', 0o600);
  const daemon = spawn(process.execPath, [process.argv[1] ?? '', 'serve', '--standby'], {
    env: { ...config.env, MUSTER_DATA_DIR: config.dataDir },
    cwd: '/',
    detached: true,
    stdio: ['ignore', log, log],
  });
  closeSync(log);
  daemon.unref();
  note(`Started a daemon (process ${daemon.pid}). Its log is ${logPath(config)}.`);
  warnOfModel(config);
  return daemon;
}
