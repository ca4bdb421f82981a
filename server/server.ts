import { once, setMaxListeners } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { OpenRequests } from './access/open-requests.ts';
import { RequestRate } from './access/rate.ts';
import { SignInCodes } from './access/sign-in.ts';
import { createApp } from './app.ts';
import { runForgeWatcher } from './background/forge-watcher.ts';
import { runPublisher } from './background/publisher.ts';
import { runRetention } from './background/retention.ts';
import { runScheduler } from './background/scheduler.ts';
import { runTriggers } from './background/triggers.ts';
import { runWebhooks } from './background/webhooks.ts';
import { Feeds } from './feeds.ts';
import type { Services } from './services.ts';
import { acceptWebSockets, WebSocketOnlyRequest } from './stream/websocket.ts';

export interface AccessConfig extends Pick<Services, 'allowedOrigins'> {
  requestsPerMinute: number;
  openStreams: number;
}

export interface ServerConfig
  extends Pick<
    Services,
    | 'store'
    | 'layout'
    | 'token'
    | 'userEnv'
    | 'forges'
    | 'claudeDir'
    | 'isSandboxOff'
    | 'models'
    | 'hasWebSearch'
    | 'requestBody'
  > {
  access: AccessConfig;
  host: string;
  port: number;
  leaseMs: number;
  /** It ends with the command that runs it, so it starts no scheduled team, which it would leave half done. */
  isTransient?: boolean;
  retentionDays?: number;
}

export interface RunningServer {
  url: string;
  /** A link that signs one browser in to a page of the dashboard. */
  signInLink(page: string): string;
  stop(): Promise<void>;
}

/** How long requests that are under way get when the server stops. */
const CLOSE_GRACE_MS = 1_000;

export async function startServer({
  host,
  port,
  access,
  leaseMs,
  isTransient,
  retentionDays,
  ...config
}: ServerConfig): Promise<RunningServer> {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const services: Services = {
    ...config,
    feeds: new Feeds(config.store),
    allowedOrigins: access.allowedOrigins,
    signInCodes: new SignInCodes(),
    rate: new RequestRate(access.requestsPerMinute),
    openRequests: new OpenRequests(config.store, access.openStreams, closing.signal),
    closing: closing.signal,
  };
  const server = createServer(
    { keepAliveTimeout: 65_000, IncomingMessage: WebSocketOnlyRequest },
    getRequestListener(createApp(services).fetch, { overrideGlobalObjects: false }),
  );
  acceptWebSockets(server, services);
  await once(server.listen(port, host), 'listening');
  const chores = [
    runPublisher(services),
    runWebhooks(services, leaseMs),
    runForgeWatcher(services, leaseMs, isTransient === true),
    !isTransient && runScheduler(services, leaseMs),
    !isTransient && runTriggers(services, leaseMs),
    // A command must not lose the very team that it was asked about, and a dry run must delete nothing.
    !isTransient && retentionDays !== undefined && runRetention(services, retentionDays),
  ];

  const bound = server.address() as AddressInfo;
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[bound.address] ?? bound.address;
  const url = `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${bound.port}`;
  return {
    url,
    signInLink: (page) => `${url}${page}#code=${services.signInCodes.issue()}`,
    async stop() {
      closing.abort();
      const closed = once(server.close(), 'close');
      const sweeper = setInterval(() => server.closeIdleConnections(), 20);
      const deadline = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS);
      await Promise.all([closed, ...chores]);
      clearInterval(sweeper);
      clearTimeout(deadline);
    },
  };
}
