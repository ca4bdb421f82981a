import { hash } from 'node:crypto';
import type { PublicValues, TeamRow } from '../../schema/tables/index.ts';
import { withSubmodulesEmbedded } from '../../workspace/git/gitmodules.ts';
import { textsInCommit } from '../../workspace/git/text-search.ts';
import type { TeamObjects } from '../../workspace/hub/team-objects.ts';
import { candidateSecrets } from './secrets.ts';

/**
 * Searches the user's own files for the team's secrets, unless its `publicValues` are up to date: the base and what was
 * last synced, with their submodules. Never the team's head, where an agent could have put one. A worker does this
 * before it masks, which serves a new team, a changed `env`, a sync and a team of an earlier release alike.
 */
export async function findPublicValues(
  team: TeamRow,
  objects: TeamObjects,
  signal: AbortSignal,
): Promise<PublicValues | null> {
  const candidates = candidateSecrets(team);
  if (candidates.length === 0) return null;
  const { cloneInfo } = team.source;
  const searched = hash('sha256', [cloneInfo, ...candidates].join('\n'));
  if (team.publicValues?.searched === searched) return null;
  await objects.fetch(cloneInfo ? [team.base, cloneInfo] : [team.base], signal);
  const { git } = objects.repo;
  const synced = cloneInfo ? await git.run(['rev-parse', `${cloneInfo}^`]) : team.base;
  // What an earlier sync brought is still in agents' files.
  const found = candidates.filter((text) => team.publicValues?.found.includes(text));
  for (const commit of new Set([team.base, synced])) {
    const open = candidates.filter((text) => !found.includes(text));
    found.push(...(await textsInCommit(git, await withSubmodulesEmbedded(git, commit), open)));
  }
  return { searched, found };
}
