import { isDeepStrictEqual } from 'node:util';
import { MusterError } from '../../schema/basics/errors.ts';
import { SETTINGS_FILE, type SettingsFile } from '../../schema/teams/settings-file.ts';
import type { Team } from '../../schema/teams/team.ts';
import { type CreateTeam, DEFAULT_SETTINGS } from '../../schema/teams/team-settings.ts';
import { readCheckoutSettings } from '../../workspace/project/settings/muster-json.ts';
import type { Config } from '../config/config.ts';
import type { DaemonClient } from '../connection/daemon-client.ts';
import { checkoutOf, hasUncommittedChanges, secretsGiven } from '../settings-file/checkout.ts';
import { Consent } from '../settings-file/consent.ts';
import { describeSettings } from '../settings-file/describe.ts';
import { takeSettings, withFlags } from '../settings-file/take.ts';
import { canAsk } from '../terminal/input.ts';
import { note, warn } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';
import { givenRemoteOf } from './given-repo.ts';
import type { RunOptions } from './options.ts';
import { deadlineOf, newTeamOf } from './settings.ts';

export interface RunContext {
  daemon: DaemonClient;
  isSandboxed: boolean;
  interrupted: AbortSignal;
}

export interface Started {
  team: Team;
  /** The last event from before this run. */
  after: number;
  /** Nobody has chosen `onRedBase`, so the person at the terminal will if it comes to that. */
  asksOnRedBase?: boolean;
  /** The team's deadline comes from this run's `--timeout`. */
  hasSetDeadline?: boolean;
}

export type Start = (context: RunContext) => Promise<Started>;

const NO_CHECKS =
  'Warning: this run has no checks, so its work lands untested. Run "muster init" to set them up, or pass --verify.';
const UNCOMMITTED =
  'Warning: the team starts from HEAD and will not see your uncommitted changes. --include-dirty takes them along.';

/** Reads the flags and the checkout's settings file, so that a mistake in either shows before a daemon starts. */
export async function planTeamBody(
  goal: string,
  options: RunOptions,
  config: Config,
): Promise<(context: RunContext) => Promise<CreateTeam>> {
  const flags = newTeamOf(goal, options, process.env);
  const root = await checkoutOf(flags.repo ?? '');
  const file = root === null ? null : await readSettings(root);
  const mode = options.print ? 'dontAsk' : DEFAULT_SETTINGS.permissionMode;
  const secrets = root !== null && file?.setup ? await secretsGiven(root, flags) : null;

  return async ({ daemon, isSandboxed, interrupted }) => {
    const consent = new Consent(config.dataDir, root ?? '');
    const { limits } = await daemon.call('getAccess', {});
    const taking = { flags, consent, limits, isSandboxed, secrets, mode, interrupted };
    const taken = file && (await takeSettings(file, taking));
    // Only the server knows whether a trusted repository's files choose a mode.
    const byDefault = flags.trustRepo ? { fallbackPermissionMode: mode } : { permissionMode: mode };
    const body: CreateTeam = { ...(options.print && byDefault), ...withFlags(taken ?? {}, flags) };
    if (root !== null) body.repo = (await givenRemoteOf(daemon, root, ' --base-ref names a branch.')) ?? body.repo;
    // With no checkout at hand, only the server can read the file. With one, its committed version must not count.
    if (root !== null && (file || flags.trustRepo)) body.useSettingsFile = false;
    if (!serverReadsFile(body) && !body.verify) warn(NO_CHECKS);
    return body;
  };
}

const serverReadsFile = ({ trustRepo, useSettingsFile = true }: CreateTeam): boolean =>
  trustRepo === true && useSettingsFile;

export async function planNewTeam(goal: string, options: RunOptions, config: Config): Promise<Start> {
  const bodyFor = await planTeamBody(goal, options, config);
  return async ({ daemon, ...context }) => {
    const body = await bodyFor({ daemon, ...context });
    const asksOnRedBase = body.onRedBase === undefined && canAsk() && !options.detach;
    if (asksOnRedBase) body.onRedBase = 'stop';
    const startsFromHead = !body.includeDirty && (body.baseRef ?? 'HEAD') === 'HEAD';
    const root = startsFromHead ? await checkoutOf(body.repo ?? '') : null;
    if (root !== null && (await hasUncommittedChanges(root))) warn(UNCOMMITTED);
    Object.assign(body, deadlineOf(options));
    const team = await daemon.call('createTeam', { body });
    if (serverReadsFile(body)) sayWhatServerTook(team, body);
    return { team, after: 0, asksOnRedBase, hasSetDeadline: options.timeout !== undefined };
  };
}

function readSettings(root: string): Promise<SettingsFile | null> {
  return readCheckoutSettings(root).catch((error: unknown) => {
    throw error instanceof MusterError ? new UsageError(error.message) : error;
  });
}

function sayWhatServerTook(team: Team, body: CreateTeam): void {
  const taken: SettingsFile = Object.fromEntries(
    Object.entries(DEFAULT_SETTINGS).flatMap(([field, byDefault]) => {
      const value = team[field as keyof Team];
      const isFallback = field === 'permissionMode' && value === body.fallbackPermissionMode;
      return field in body || isFallback || isDeepStrictEqual(value, byDefault) ? [] : [[field, value]];
    }),
  );
  const other = 'permissionMode' in taken || 'outputStyle' in taken ? ' or .claude/settings.json' : '';
  if (Object.keys(taken).length > 0) note(`From ${SETTINGS_FILE}${other}:\n${describeSettings(taken)}`);
  if (team.verify === null) warn(NO_CHECKS);
}
