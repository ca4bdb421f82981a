import { randomUUID } from 'node:crypto';
import { MusterError } from '../../schema/errors.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { listSome } from '../../schema/text.ts';
import type { SourceTip } from '../../store/teams/control.ts';
import { teamRef } from '../../workspace/bare-repo.ts';
import { mergeCommits } from '../../workspace/merge.ts';
import { readRepoRules } from '../../workspace/repo-rules.ts';
import { fetchSource } from '../../workspace/source.ts';
import type { Services } from '../services.ts';
import { hubOf } from './hubs.ts';

/** Brings the source's tip into the hub. Null when the team has it already; refused at once when it conflicts. */
export async function fetchNewerCommits(
  { layout, userEnv }: Services,
  team: TeamRow,
  requested: string | undefined,
): Promise<SourceTip | null> {
  const { source, head } = team;
  if (source.ref === null) throw new MusterError('invalid_request', `Team ${team.name} has no repo to sync with.`);
  const ref = requested ?? source.ref;
  const hub = hubOf(layout, team);
  const tip = await fetchSource(hub, source, ref, teamRef(team.id, `refs/source/${randomUUID()}`), userEnv);
  if (tip === null || (await hub.isAncestor(tip.commit, head.commit))) return null;

  const name = ref.replace(/^refs\/heads\//, '');
  const { conflicts } = await mergeCommits(hub.git, head.commit, tip.commit);
  if (conflicts.length === 0)
    return { commit: tip.commit, ref: name, repoRules: await readRepoRules(hub.git, tip.commit) };
  throw new MusterError(
    'sync_conflict',
    `${name} conflicts with the team branch in ${listSome(conflicts)}. Merge the two on a branch of your own, and sync with that.`,
  );
}
