import { createHash } from 'node:crypto';
import type { PublicValues, TeamRow } from '../../schema/tables/index.ts';
import type { TeamObjects } from '../../workspace/team-objects.ts';
import { findInCommit } from '../../workspace/text-search.ts';
import { candidateSecrets } from './secrets.ts';

/**
 * Searches the base for the team's secrets, unless its `publicValues` are up to date. A worker does this before it
 * masks, which serves a new team, a changed `env` and a team of an earlier release alike.
 */
export async function findPublicValues(
  team: TeamRow,
  objects: TeamObjects,
  signal: AbortSignal,
): Promise<PublicValues | null> {
  const candidates = candidateSecrets(team);
  if (candidates.length === 0) return null;
  const searched = createHash('sha256').update(candidates.join('\n')).digest('hex');
  if (team.publicValues?.searched === searched) return null;
  await objects.fetch([team.base], signal);
  return { searched, found: await findInCommit(objects.repo.git, team.base, candidates) };
}
