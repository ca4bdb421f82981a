// Refuses what a person may not ask for.

import { isDeepStrictEqual } from 'node:util';
import type { TeamRow } from '../../schema/tables/index.ts';
import type { PersonLimits } from '../../schema/teams/person.ts';
import { refusalOf } from '../../schema/teams/settings-limits.ts';
import type { CreateTeam, UpdateTeam } from '../../schema/teams/team-settings.ts';
import type { Reader } from '../../store/store.ts';
import { listWorkers } from '../../store/workers.ts';
import { forbidden } from './principal.ts';

/** `origin` is for settings that the person did not write into the request. */
export function assertWithinLimits(limits: PersonLimits, settings: CreateTeam, origin = ''): void {
  for (const [field, value] of Object.entries(settings)) {
    const refusal = refusalOf(field, value, limits);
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
