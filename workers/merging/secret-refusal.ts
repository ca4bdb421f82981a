import { listSome } from '../../schema/basics/text.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import type { Git } from '../../workspace/git/git.ts';
import { pathsContaining, textsInCommit } from '../../workspace/git/text-search.ts';
import { spellingsOf } from '../../workspace/worktree/secret-traces.ts';
import { secretsOf } from '../secrets/secrets.ts';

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
