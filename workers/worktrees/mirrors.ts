import type { Store } from '../../store/store.ts';
import { isHubQuiet, objectIdsInUse, teamIdsInHub } from '../../store/teams/hub-use.ts';
import { BareRepo } from '../../workspace/hub/bare-repo.ts';
import {
  dropTeam,
  forEachRepo,
  longDeletedTeams,
  packLooseObjects,
  pruneObjects,
  QUIET_MS,
  removeRepo,
  teamsWithRefs,
} from '../../workspace/hub/repo-upkeep.ts';
import type { Layout } from '../../workspace/layout.ts';

/** One pass over a worker's mirrors. They are only copies, so whatever the database does not know of can go. */
export function tidyMirrors(
  { layout, store: { db } }: { layout: Layout; store: Store },
  signal: AbortSignal,
): Promise<void> {
  return forEachRepo(layout, layout.mirrors, async (key) => {
    const mirror = new BareRepo(layout.mirror(key));
    // A team has its row before it has refs here, hence the order.
    const owners = await teamsWithRefs(mirror);
    const living = await teamIdsInHub(db, key);
    if (living.length === 0) return removeRepo(layout, mirror);
    for (const id of owners.filter((id) => !living.includes(id))) await dropTeam(mirror, id);

    const due = await longDeletedTeams(mirror);
    if (due.length === 0 || !(await isHubQuiet(db, key, QUIET_MS))) return packLooseObjects(mirror, signal);
    await pruneObjects(mirror, due, await objectIdsInUse(db, key), signal);
  });
}
