import { mkdir } from 'node:fs/promises';
import type { Logger } from 'pino';
import { describeError, systemCode } from '../../schema/basics/errors.ts';
import { acpType } from '../../schema/project/agent-types.ts';
import { Forges } from '../../server/forges/forges.ts';
import { withForgeCredentials } from '../../server/forges/git-credentials.ts';
import { tidyHubs } from '../../server/repos/hubs.ts';
import { type RunningServer, type ServerConfig, startServer } from '../../server/server.ts';
import type { Store } from '../../store/store.ts';
import { repeat } from '../../store/upkeep/repeat.ts';
import { keepUp } from '../../store/upkeep/upkeep.ts';
import { startModelCheck } from '../../workers/models/check.ts';
import { createProvider } from '../../workers/models/create-provider.ts';
import { startWorker } from '../../workers/worker.ts';
import { tidyMirrors } from '../../workers/worktrees/mirrors.ts';
import { readUserSettings } from '../../workspace/environment/read.ts';
import { noUserSettings } from '../../workspace/environment/settings.ts';
import { assertGitVersion } from '../../workspace/git/git.ts';
import { Layout } from '../../workspace/layout.ts';
import { type Environment, useLauncher } from '../../workspace/process/program.ts';
import { NO_SANDBOX } from '../../workspace/sandbox/sandbox.ts';
import { withoutAgentKeys } from '../config/acp-agents.ts';
import type { Config } from '../config/config.ts';
import { ensureToken, forgetAddress, recordAddress } from './data-files.ts';
import { chooseSandbox, pathsToShow } from './sandbox.ts';
import { startTracing, traceProtocolOf } from './tracing.ts';

const TIDY_EVERY_MS = 300_000;

export interface Roles {
  /** `anywhere` takes any free port when the configured one is in use. */
  server: false | 'configured' | 'anywhere';
  worker: boolean;
}

export interface Daemon {
  /** Empty without a server. */
  url: string;
  /** Empty without a server, too. */
  signInLink(page: string): string;
  token: string;
  store: Store;
  stop(): Promise<void>;
}

export async function openStore(config: Config, log: Logger): Promise<Store> {
  const installedTypes = config.acpPrograms.map(({ type, description }) => acpType(type, description));
  return Object.assign(await connect(config, log), { installedTypes });
}

/** Each driver takes a while to load, so only the one in use is. */
async function connect(config: Config, log: Logger): Promise<Store> {
  if (!config.cluster) return (await import('../../store/connect/embedded.ts')).openEmbedded(config.dataDir, log);
  return (await import('../../store/connect/cluster.ts')).openCluster(
    { ...config.cluster, leaseMs: config.leaseMs },
    log,
  );
}

/** Opens the store and starts a server, a worker or both on it. They stop in the opposite order. */
export async function startDaemon(config: Config, roles: Roles, log: Logger): Promise<Daemon> {
  const stops: (() => Promise<void>)[] = [];
  const stop = async (): Promise<void> => {
    while (stops.length > 0) await stops.pop()?.();
  };
  try {
    useLauncher();
    for (const warning of config.warnings) log.warn(warning);
    await assertGitVersion();
    const traceProtocol = roles.worker ? traceProtocolOf(config.env) : null;
    if (traceProtocol) stops.push(await startTracing(traceProtocol, log));
    await mkdir(config.dataDir, { recursive: true, mode: 0o700 });
    const userSettings = roles.worker
      ? await readUserSettings(config.env, (message) => log.warn(message))
      : noUserSettings();
    stops.push(async () => userSettings.close());
    const sandbox = roles.worker ? await chooseSandbox(config, pathsToShow(config, userSettings), log) : NO_SANDBOX;
    const store = await openStore(config, log);
    stops.push(() => store.close());
    store.broken.addEventListener('abort', () => abandon(store.broken.reason));
    const token = await ensureToken(config);
    const layout = new Layout(config.dataDir);
    const tidy = roles.server ? tidyHubs : tidyMirrors;
    stops.push(
      inBackground((signal) => {
        const work = (): Promise<void> => tidy({ store, layout }, signal);
        return repeat({ name: 'tidying repositories', everyMs: TIDY_EVERY_MS, work }, signal, log);
      }),
      inBackground((signal) => keepUp(store, config.leaseMs, signal)),
    );

    const model = createProvider(config.model, config.models);
    const parts = { store, layout, token, hasWebSearch: model.hasWebSearch, requestBody: model.bodyOf };
    const server = roles.server && (await listen(config, parts, roles.server));
    if (server) {
      stops.push(server.stop, () => forgetAddress(config, server.url));
      await recordAddress(config, server.url);
    }
    if (roles.worker) {
      const onDelay = (err: Error): void => log.warn({ err }, 'a push waits for the server');
      const others = config.acpPrograms.map(({ type }) => type).join(', ');
      if (!model.hasKey && others) log.info(`Muster has no model key of its own, so this worker runs only ${others}`);
      // A command shows no warnings from its own daemon. Its lead's first request is the check.
      else if (!config.isTransient) stops.push(startModelCheck(model, log));
      if (config.modelWarning) log.warn(config.modelWarning);
      const hubServer = !server && config.serverUrl ? { url: config.serverUrl, token, onDelay } : null;
      const userEnv = userEnvOf(config);
      const worker = await startWorker({ ...config, store, layout, hubServer, sandbox, userEnv, userSettings, model });
      stops.push(worker.stop);
    }
    const { url, signInLink } = server || { url: '', signInLink: () => '' };
    return { url, signInLink, token, store, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function userEnvOf({ env, acpPrograms, forges }: Config): Environment {
  // An agent may sign in with a forge's token, which a credential helper needs too.
  return withoutAgentKeys(
    env,
    acpPrograms,
    forges.sites.map(({ tokenVariable }) => tokenVariable),
  );
}

/** Starts `work`, and returns the function that ends it. */
function inBackground(work: (signal: AbortSignal) => Promise<void>): () => Promise<void> {
  const stopping = new AbortController();
  const working = work(stopping.signal);
  return () => {
    stopping.abort();
    return working;
  };
}

/** An orderly stop needs the database. Ending at once is a crash like any other, which the next start recovers from. */
function abandon(cause: unknown): never {
  process.stderr.write(`muster: ${describeError(cause)}\n`);
  process.exit(1);
}

async function listen(
  config: Config,
  parts: Pick<ServerConfig, 'store' | 'layout' | 'token' | 'hasWebSearch' | 'requestBody'>,
  where: Roles['server'],
): Promise<RunningServer> {
  const { host, port, access, leaseMs, isTransient, retentionDays, env, forges, claudeDir, models } = config;
  try {
    return await startServer({
      ...parts,
      host,
      port,
      access,
      leaseMs,
      isTransient,
      retentionDays,
      userEnv: withForgeCredentials(userEnvOf(config), forges.sites),
      forges: new Forges(forges, env, (message) => parts.store.log.warn(message)),
      claudeDir,
      isSandboxOff: config.sandboxMode === 'off',
      models,
    });
  } catch (error) {
    if (systemCode(error) !== 'EADDRINUSE') throw error;
    if (where === 'anywhere') return listen({ ...config, port: 0 }, parts, 'configured');
    throw new Error(`Port ${port} on ${host} is in use. Set MUSTER_PORT to another.`);
  }
}
