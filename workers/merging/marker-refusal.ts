import { listSome } from '../../schema/basics/text.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { readBlobs } from '../../workspace/git/blobs.ts';
import type { Git } from '../../workspace/git/git.ts';
import { listChanges } from '../../workspace/git/tree-changes.ts';
import { addedMarkers, explainMarker } from '../secrets/markers.ts';

/** Why a change may not land, if it adds the marker of one of the team's secrets. A command can write one. */
export async function markerRefusal(git: Git, team: TeamRow, before: string, after: string): Promise<string | null> {
  const names = Object.keys({ ...team.env, ...team.setupEnv });
  if (names.length === 0) return null;
  const recounted = new Set(await git.list(['diff-tree', '-r', '-z', '--name-only', '-S[masked $', before, after]));
  if (recounted.size === 0) return null;
  const changes = (await listChanges(git, before, after)).filter(({ path }) => recounted.has(path));
  const blobs = await readBlobs(
    git,
    changes.flatMap((change) => [change.before ?? [], change.after ?? []].flat()),
  );
  const textOf = (id: string | null): string => blobs.get(id ?? '')?.toString() ?? '';
  // All files count together, so that one which has the marker can be moved.
  const whole = (side: 'before' | 'after'): string => changes.map((change) => textOf(change[side])).join('\n');
  const name = addedMarkers(whole('before'), whole('after')).find((added) => names.includes(added));
  if (name === undefined) return null;
  const paths = changes.filter((change) => addedMarkers(textOf(change.before), textOf(change.after)).includes(name));
  return `The change to ${listSome(paths.map(({ path }) => path))} cannot land: ${explainMarker(name)}`;
}
