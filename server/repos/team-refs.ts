import type { TeamRow } from '../../schema/tables/index.ts';
import { branchOf } from '../../schema/teams/team.ts';
import { listShelves } from '../../store/files/shelves.ts';
import { teamRef } from '../../workspace/hub/bare-repo.ts';
import type { Services } from '../services.ts';
import { hubOf } from './hubs.ts';

export async function copyRefsToHub({ store, layout }: Services, team: TeamRow): Promise<void> {
  const hub = hubOf(layout, team);
  const branch = teamRef(team.id, `refs/heads/${branchOf(team.name)}`);
  const shelves = (await listShelves(store.db, team.id)).map(({ ref, commit }) => [teamRef(team.id, ref), commit]);
  await hub.setRefs({ [branch]: team.head.commit, ...Object.fromEntries(shelves) });
  if (team.publishedRevision === 0) await hub.git.run(['symbolic-ref', teamRef(team.id, 'HEAD'), branch]);
}
