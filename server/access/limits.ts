// What a person may ask for in a team's settings.

import { isDeepStrictEqual } from 'node:util';
import { listSome } from '../../schema/basics/text.ts';
import { EVERY_HOST } from '../../schema/project/allowed-host.ts';
import { isStricter } from '../../schema/project/permission-mode.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import type { PersonLimits } from '../../schema/teams/person.ts';
import { rulesBeyond } from '../../schema/teams/person-rules.ts';
import type { CreateTeam, UpdateTeam } from '../../schema/teams/team-settings.ts';
import type { Reader } from '../../store/store.ts';
import { listWorkers } from '../../store/workers.ts';
import { forbidden } from './principal.ts';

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

/** `origin` is for settings that the person did not write into the request. */
export function assertWithinLimits(limits: PersonLimits, settings: CreateTeam, origin = ''): void {
  for (const [field, value] of Object.entries(settings)) {
    const rule = RULES[field as Field] as (value: unknown, limits: PersonLimits) => string | false;
    const refusal = value !== undefined && rule(value, limits);
    if (refusal) throw forbidden(`${field}${origin}: ${refusal}. The admin can give you one that allows more.`);
  }
}

/** What the admin has given one team stays, and a form may send it back unchanged. */
export function assertMayChange(limits: PersonLimits, team: TeamRow, update: UpdateTeam): void {
  const now: UpdateTeam = { ...team.settings, mcpServers: team.mcpServers };
  const changed: UpdateTeam = Object.fromEntries(
    Object.entries(update).filter(([field, value]) => !isDeepStrictEqual(value, now[field as keyof UpdateTeam])),
  );
  const added = (list: 'allowedHosts' | 'allowedTools'): string[] | undefined =>
    changed[list]?.filter((entry) => !team.settings[list].includes(entry));
  assertWithinLimits(limits, { ...changed, allowedHosts: added('allowedHosts'), allowedTools: added('allowedTools') });
  // Such a server runs outside the sandbox, with the team's variables.
  const hasServers = Object.keys(update.mcpServers ?? team.mcpServers).length > 0;
  const variables = (['vars', 'env', 'trustRepo'] as const).find((field) => changed[field]);
  if (variables && hasServers && !limits.mcpServers)
    throw forbidden(`${variables}: only the admin can change what reaches this team's MCP servers.`);
}

/** A worker that turns up later is dealt with when it takes the team up. */
export async function assertConfined(db: Reader, { unsandboxed }: PersonLimits): Promise<void> {
  if (unsandboxed || (await listWorkers(db)).every(({ sandbox }) => sandbox)) return;
  throw forbidden(
    'This token makes teams only where commands run in a sandbox, and a worker has none. The admin can give it one, or give you a token that is "unsandboxed".',
  );
}
