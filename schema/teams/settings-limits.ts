// What a person may ask for in a team's settings. The server enforces it, and clients neither offer nor send the rest.

import { listSome } from '../basics/text.ts';
import { EVERY_HOST } from '../project/host-rule.ts';
import { isStricter } from '../project/permission-mode.ts';
import type { PersonLimits } from './person.ts';
import { rulesBeyond } from './person-rules.ts';
import type { SettingsFile } from './settings-file.ts';
import type { CreateTeam } from './team-settings.ts';

type Field = keyof CreateTeam;
/** Says what is wrong with a value, if anything is. */
type Rule<F extends Field> = (value: Exclude<CreateTeam[F], undefined>, limits: PersonLimits) => string | false;

const free = (): false => false;

const needs =
  (limit: keyof PersonLimits, act: string) =>
  (value: unknown, limits: PersonLimits): string | false =>
    Boolean(value) && !limits[limit] && `this token may not ${act}`;

const withinMode: Rule<'permissionMode'> = (mode, { permissionMode }) =>
  isStricter(permissionMode, mode) && `this token allows no more than ${permissionMode}`;

const noneOf = (refused: string[]): string | false =>
  refused.length > 0 && `this token may not allow ${listSome(refused, 5)}`;

/** Every field, so that the compiler asks about a new one. */
const RULES: { [F in Field]-?: Rule<F> } = {
  maxBudgetUsd: (budget, { maxBudgetUsd: most }) =>
    most !== null && (budget ?? Infinity) > most && `this token allows a team at most $${most}`,
  permissionMode: withinMode,
  allowedHosts: (hosts, { allowedHosts }) =>
    !allowedHosts.includes(EVERY_HOST) && noneOf(hosts.filter((host) => !allowedHosts.includes(host))),
  allowedTools: (rules, limits) => noneOf(rulesBeyond(limits, rules)),
  push: needs('push', 'push'),
  pullRequest: needs('push', 'open pull requests'),
  issue: needs('push', "use the forge's issues"),
  trustRepo: needs('trustRepo', 'trust a repository'),
  includeDirty: needs('includeDirty', "take uncommitted files from the server's checkout"),
  mcpServers: (servers, limits) => needs('mcpServers', 'add MCP servers')(Object.keys(servers).length, limits),

  // Each of these is checked where it takes effect: as the team's source, its mode, or an agent's type.
  repo: free,
  fallbackPermissionMode: free,
  leadType: free,
  review: free,

  // These act only inside the sandbox.
  setup: free,
  verify: free,
  vars: free,
  env: free,
  setupEnv: free,

  name: free,
  baseRef: free,
  useSettingsFile: free,
  branchAtStart: free,
  prompt: free,
  outputSchema: free,
  description: free,
  verifyOn: free,
  verifyTimeoutMs: free,
  setupInputs: free,
  onRedBase: free,
  protectedPaths: free,
  model: free,
  appendSystemPrompt: free,
  outputStyle: free,
  askTools: free,
  disallowedTools: free,
  maxTurns: free,
  maxAgents: free,
  deadline: free,
  shutdownTimeoutMs: free,
  conflictTimeoutMs: free,
};

/** Why the token may not set `field` of a new team to `value`, if it may not. */
export function refusalOf(field: string, value: unknown, limits: PersonLimits): string | false {
  const rule = RULES[field as Field] as (value: unknown, limits: PersonLimits) => string | false;
  return value !== undefined && rule(value, limits);
}

export interface Split {
  within: SettingsFile;
  beyond: SettingsFile;
}

/** A list may have entries on both sides. A token with no `limits` may use everything. */
export function splitByLimits(settings: SettingsFile, limits: PersonLimits | null | undefined): Split {
  if (!limits) return { within: settings, beyond: {} };
  const split: Record<keyof Split, Record<string, unknown>> = { within: {}, beyond: {} };
  for (const [field, value] of Object.entries(settings)) {
    if (!refusalOf(field, value, limits)) split.within[field] = value;
    else if (!Array.isArray(value)) split.beyond[field] = value;
    else {
      const allowed = value.filter((entry) => !refusalOf(field, [entry], limits));
      split.beyond[field] = value.filter((entry) => !allowed.includes(entry));
      if (allowed.length > 0) split.within[field] = allowed;
    }
  }
  return split;
}
