import type { TeamRow } from '../../schema/tables/index.ts';
import { remoteOfTeam } from '../../schema/teams/publish-text.ts';
import { rescueRefspec, type Unpublished } from '../../schema/teams/unpublished.ts';
import { deleteTeam, prepareDeletion } from '../../store/teams/control.ts';
import { assertUnchangedSince, listWork } from '../../store/teams/retention.ts';
import { inTeam } from '../../store/transaction/in-team.ts';
import { findMissingCommits } from '../../workspace/source/find-commits.ts';
import type { Services } from '../services.ts';
import { deleteWithRefs, fetchCommand, hubOf } from './hubs.ts';

/** A person cannot read the server's disk, so their commands fetch through the API. */
export async function findUnpublished(
  { store, layout, userEnv }: Services,
  team: TeamRow,
  { isForPerson = false } = {},
): Promise<Unpublished> {
  const from = isForPerson ? remoteOfTeam(team.name) : undefined;
  const hub = hubOf(layout, team);
  const all = await listWork(store.db, team);
  const { commits, problem } = await findMissingCommits(
    { hub, source: team.source, userEnv },
    all.map(({ commit }) => commit),
  );
  const work = all
    .filter(({ commit }) => commits.includes(commit))
    .map((piece) => ({ ...piece, command: fetchCommand(hub, rescueRefspec(team.name, piece.commit), from) }));
  return { work, problem, lastSeq: team.lastSeq };
}

/** Deletes a team's rows and refs. Unless it is forced, not while its agents are active. */
export async function removeTeam(
  services: Services,
  team: TeamRow,
  { force = false, ifLastSeq }: { force?: boolean; ifLastSeq?: number },
): Promise<void> {
  await inTeam(services.store, team.id, (tx) => {
    if (ifLastSeq !== undefined) assertUnchangedSince(tx, ifLastSeq);
    return prepareDeletion(tx, force);
  });
  await deleteWithRefs(services, team, () => inTeam(services.store, team.id, deleteTeam));
}
