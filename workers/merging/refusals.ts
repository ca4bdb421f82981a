// Why a change may not land, whatever the checks would say.

import { listSome } from '../../schema/basics/text.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { pointersToNothing } from '../../workspace/checkpoint/worktree-lfs.ts';
import { readBlobs } from '../../workspace/git/blobs.ts';
import { listChanges } from '../../workspace/git/diff.ts';
import type { Git } from '../../workspace/git/git.ts';
import { submodulesWithWork } from '../../workspace/git/submodules.ts';
import { pathsContaining, textsInCommit } from '../../workspace/git/text-search.ts';
import type { TeamObjects } from '../../workspace/hub/team-objects.ts';
import { spellingsOf } from '../../workspace/worktree/secret-traces.ts';
import { addedMarkers, explainMarker, secretsOf } from '../secrets/secrets.ts';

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

/**
 * Why a change may not land, if it adds a secret of `setupEnv`. Those of `env` are given to commands, which may well be
 * meant to write one to a file.
 */
export async function secretRefusal(git: Git, team: TeamRow, before: string, after: string): Promise<string | null> {
  const secrets = [...secretsOf(team, [team.setupEnv])].map(([name, parts]) => ({
    name,
    texts: parts.flatMap(spellingsOf),
  }));
  const present = await textsInCommit(
    git,
    after,
    secrets.flatMap(({ texts }) => texts),
  );
  const old = await textsInCommit(git, before, present);
  const added = present.filter((text) => !old.includes(text));
  if (added.length === 0) return null;
  const names = secrets.filter(({ texts }) => texts.some((text) => added.includes(text))).map(({ name }) => name);
  return (
    `The change to ${listSome(await pathsContaining(git, after, added))} cannot land: it adds the secret value of ` +
    `${listSome(names)}, which is for setup alone. Take it out. If it is no secret, a person can move it from setupEnv to vars.`
  );
}

/** Why a change may not land, if nobody could check it out. */
export async function contentRefusal(objects: TeamObjects, before: string, after: string): Promise<string | null> {
  const submodules = await submodulesWithWork(objects.repo.git, before, after);
  if (submodules.length > 0)
    return `Changes inside a submodule cannot land: ${listSome(submodules)}. Move them out of it, or undo them.`;
  const pointers = await pointersToNothing(objects, before, after);
  if (pointers.length === 0) return null;
  return `These files are Git LFS pointers whose content is missing: ${listSome(pointers)}. Write their real content, or undo them.`;
}
