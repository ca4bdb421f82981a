import { existsSync } from 'node:fs';
import { availableParallelism, homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { Origins } from '../../schema/api/origins.ts';
import { invalidInput } from '../../schema/basics/errors.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { listSome } from '../../schema/basics/text.ts';
import type { ModelTable } from '../../schema/models/model-table.ts';
import type { ForgesConfig } from '../../server/forges/forges.ts';
import type { AccessConfig } from '../../server/server.ts';
import type { Endpoint } from '../../workers/models/providers/provider.ts';
import type { Environment } from '../../workspace/process/program.ts';
import { UsageError } from '../usage-error.ts';
import { type InstalledAgent, readAcpPrograms } from './acp-agents.ts';
import { ForgeVariables, forgesOf } from './forges.ts';
import { endpointOf, ModelVariables, modelTableOf, modelWarningOf } from './models.ts';

const wholeNumber = (least: number, most: number): z.ZodNumber =>
  z.coerce.number().int().min(least).max(most) as z.ZodNumber;
const url = (protocol: RegExp, kind: string): z.ZodOptional<z.ZodString> =>
  z.string().regex(protocol, `must be ${kind} URL`).optional();

const Variables = z.object({
  MUSTER_DATA_DIR: z.string().optional(),
  MUSTER_CLAUDE_DIR: z.string().optional(),
  MUSTER_ACP_AGENTS: z.string().optional(),
  MUSTER_HOST: z.string().default('127.0.0.1'),
  MUSTER_PORT: wholeNumber(0, 65_535).default(7420),
  MUSTER_TOKEN: z
    .string()
    .regex(/^[\x21-\x7e]+$/, 'must be printable ASCII without spaces')
    .optional(),
  MUSTER_ALLOWED_ORIGINS: Origins.default([]),
  MUSTER_RATE_LIMIT: wholeNumber(1, 2 ** 31 - 1).default(LIMITS.requestsPerMinute),
  MUSTER_STREAM_LIMIT: wholeNumber(1, 2 ** 31 - 1).default(LIMITS.openStreams),
  MUSTER_URL: url(/^https?:\/\/./, 'an http(s)'),
  MUSTER_DATABASE_URL: url(/^postgres(ql)?:\/\//, 'a postgres://'),
  MUSTER_REDIS_URL: url(/^rediss?:\/\//, 'a redis://'),
  MUSTER_CONCURRENCY: wholeNumber(1, 100_000).default(64),
  MUSTER_CORES: wholeNumber(1, 100_000).default(availableParallelism),
  MUSTER_LEASE_MS: wholeNumber(100, 3_600_000).default(10_000),
  MUSTER_DRAIN_MS: wholeNumber(0, 3_600_000).default(6_000),
  MUSTER_WORKTREE_IDLE_MS: wholeNumber(100, 2 ** 31 - 1).default(600_000),
  MUSTER_CACHE_MB: wholeNumber(0, 2 ** 31 - 1).default(10_240),
  MUSTER_RETENTION_DAYS: z
    .string()
    .regex(/^\d{1,5}(\.\d+)?$/, 'must be a number of days, such as 30 or 0.5')
    .transform(Number)
    .optional(),
  MUSTER_SANDBOX: z.enum(['auto', 'required', 'off']).default('auto'),
  MUSTER_LOG_LEVEL: z.enum(['debug', 'info', 'warn', 'error', 'silent']).optional(),
  ...ForgeVariables.shape,
  ...ModelVariables.shape,
});

export interface Config {
  dataDir: string;
  claudeDir: string;
  host: string;
  port: number;
  token?: string;
  access: AccessConfig;
  serverUrl?: string;
  /** The daemon runs inside a command, and ends with it. */
  isTransient?: boolean;
  cluster: { databaseUrl: string; redisUrl: string } | null;
  concurrency: number;
  cores: number;
  leaseMs: number;
  drainMs: number;
  worktreeIdleMs: number;
  cacheBytes: number;
  retentionDays?: number;
  sandboxMode: z.infer<typeof Variables>['MUSTER_SANDBOX'];
  logLevel?: string;
  forges: ForgesConfig;
  model: Endpoint;
  models: ModelTable;
  acpPrograms: InstalledAgent[];
  /** For whoever starts a worker with these settings. */
  modelWarning: string | null;
  /** About variables that are set and have no effect. */
  warnings: string[];
  env: Environment;
}

/** Reads Muster's own variables and the model endpoint's. An empty one counts as unset. */
export function readConfig(env: Environment): Config {
  const trimmed = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value?.trim() || undefined]));
  const { data: vars, error } = Variables.safeParse(trimmed);
  if (error) throw new UsageError(invalidInput(error).message);

  const { MUSTER_DATABASE_URL: databaseUrl, MUSTER_REDIS_URL: redisUrl } = vars;
  if (!databaseUrl !== !redisUrl)
    throw new UsageError('Set both MUSTER_DATABASE_URL and MUSTER_REDIS_URL for cluster mode, or neither.');
  if (databaseUrl && !vars.MUSTER_TOKEN)
    throw new UsageError('Cluster mode needs MUSTER_TOKEN, the same in every process.');
  const files = (['MUSTER_MODELS', 'MUSTER_ACP_AGENTS'] as const).flatMap((name) =>
    vars[name] ? [[name, resolve(vars[name])]] : [],
  );
  return {
    dataDir: resolve(
      vars.MUSTER_DATA_DIR ?? join(env.XDG_DATA_HOME || join(env.HOME || homedir(), '.local/share'), 'muster'),
    ),
    claudeDir: resolve(vars.MUSTER_CLAUDE_DIR ?? join(env.HOME || homedir(), '.claude')),
    host: vars.MUSTER_HOST,
    port: vars.MUSTER_PORT,
    token: vars.MUSTER_TOKEN,
    access: {
      allowedOrigins: vars.MUSTER_ALLOWED_ORIGINS,
      requestsPerMinute: vars.MUSTER_RATE_LIMIT,
      openStreams: vars.MUSTER_STREAM_LIMIT,
    },
    serverUrl: vars.MUSTER_URL,
    cluster: databaseUrl && redisUrl ? { databaseUrl, redisUrl } : null,
    concurrency: vars.MUSTER_CONCURRENCY,
    cores: vars.MUSTER_CORES,
    leaseMs: vars.MUSTER_LEASE_MS,
    drainMs: vars.MUSTER_DRAIN_MS,
    worktreeIdleMs: vars.MUSTER_WORKTREE_IDLE_MS,
    cacheBytes: vars.MUSTER_CACHE_MB * 2 ** 20,
    retentionDays: vars.MUSTER_RETENTION_DAYS,
    sandboxMode: vars.MUSTER_SANDBOX,
    logLevel: vars.MUSTER_LOG_LEVEL,
    forges: forgesOf(vars),
    model: endpointOf(vars, trimmed),
    models: modelTableOf(vars),
    acpPrograms: readAcpPrograms(vars.MUSTER_ACP_AGENTS, trimmed),
    modelWarning: modelWarningOf(vars),
    warnings: warningsOf(trimmed),
    // A detached daemon starts in another directory.
    env: { ...env, ...Object.fromEntries(files) },
  };
}

/** A misspelt MUSTER_SANDBOX must not pass for one that is set. */
function warningsOf(env: Environment): string[] {
  const unknown = Object.keys(env).filter(
    (name) => env[name] && /^MUSTER_(?!TEST_)/i.test(name) && !Object.hasOwn(Variables.shape, name),
  );
  const { MUSTER_CLAUDE_DIR: claudeDir } = env;
  return [
    ...(unknown.length > 0 ? [`Muster has no such variables, so they have no effect: ${listSome(unknown)}.`] : []),
    ...(claudeDir && !existsSync(claudeDir) ? [`MUSTER_CLAUDE_DIR names ${claudeDir}, which does not exist.`] : []),
  ];
}
