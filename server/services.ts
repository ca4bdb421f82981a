import type { OpenAPIHono } from '@hono/zod-openapi';
import type { Logger } from 'pino';
import type { StepRequest } from '../schema/models/context.ts';
import type { ModelTable } from '../schema/models/model-table.ts';
import type { Store } from '../store/store.ts';
import type { Layout } from '../workspace/layout.ts';
import type { Environment } from '../workspace/process/program.ts';
import type { OpenRequests } from './access/open-requests.ts';
import type { Principal } from './access/principal.ts';
import type { RequestRate } from './access/rate.ts';
import type { SignInCodes } from './access/sign-in.ts';
import type { Feeds } from './feeds.ts';
import type { Forges } from './forges/forges.ts';

export interface Services {
  store: Store;
  layout: Layout;
  feeds: Feeds;
  /** The admin's. */
  token: string;
  allowedOrigins: readonly string[];
  signInCodes: SignInCodes;
  rate: RequestRate;
  openRequests: OpenRequests;
  /** The server's own environment, for git's credentials and identity. Only the server talks to a source. */
  userEnv: Environment;
  forges: Forges;
  /** The server's personal Claude Code folder. */
  claudeDir: string;
  /** `MUSTER_SANDBOX` is `off`. */
  isSandboxOff: boolean;
  models: ModelTable;
  /** Whether a worker with this server's model settings offers WebSearch. */
  hasWebSearch: boolean;
  /** The JSON that a worker with this server's model settings sends for a request. */
  requestBody(request: StepRequest): object;
  /** The server is shutting down, so long answers should end. */
  closing: AbortSignal;
}

export interface Variables {
  principal: Principal;
  /** With the request's id, team and agent. */
  log: Logger;
}

export type App = OpenAPIHono<{ Variables: Variables }>;
