// Which commits the diff of a team, a task or a merge is taken between.
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import type { MergeRow, TeamRow } from '../../schema/tables/index.ts';
import type { Diff, DiffPart } from '../../schema/teams/merge.ts';
import { readLandings } from '../../store/merges/branch-work.ts';
import { findMerge } from '../../store/merges/queue.ts';
import type { Reader } from '../../store/store.ts';
import { landingsOfTask } from '../../store/tasks/revert.ts';
import { readTask } from '../../store/tasks/rows.ts';
import type { Git } from '../../workspace/git/git.ts';
import { startOfChange } from '../../workspace/git/own-commits.ts';
import { diffCommits, diffOfEach } from '../../workspace/git/patch.ts';
import type { Services } from '../services.ts';
import { hubOf } from './hubs.ts';

export async function diffOfTeam(
  { layout, store: { db } }: Services,
  team: TeamRow,
  { task, merge, ...part }: DiffPart & { task?: string; merge?: string },
): Promise<Diff> {
  const { git } = hubOf(layout, team);
  const head = team.head.commit;
  if (merge !== undefined) {
    if (task !== undefined) throw invalid('merge: cannot be given together with task.');
    const row = await findMerge(db, team.id, merge);
    if (!row) throw new MusterError('not_found', `There is no merge ${merge}.`);
    return diffCommits(git, ...(await rangeOfMerge(db, git, team, row)), part);
  }
  if (task === undefined) return diffCommits(git, team.base, head, part);
  const landings = await landingsOfTask(db, await readTask(db, team.id, task));
  const [first, ...later] = landings.map(({ commit }) => commit);
  return first ? diffOfEach(git, [first, ...later], part) : diffCommits(git, head, head);
}

async function rangeOfMerge(db: Reader, git: Git, team: TeamRow, merge: MergeRow): Promise<[string, string]> {
  const { id, status, commit, work, review } = merge;
  if (commit !== null) {
    // Not the commit's parent: a sync can move the branch by many commits.
    const landings = await readLandings(db, team.id);
    const before = landings[landings.findIndex((landing) => landing.id === id) - 1];
    return [before?.commit ?? team.base, commit];
  }
  if (status === 'landed') return [team.head.commit, team.head.commit];
  if (review?.candidate) return [review.candidate.head.commit, review.candidate.result.commit];
  if (work.kind !== 'change')
    throw new MusterError('not_found', `Merge ${id} is a sync or a revert, which has a diff only once it has landed.`);
  const { base, checkpoint } = work.change;
  const start = await startOfChange(git, work.change);
  return [start === base.tree ? base.commit : start, checkpoint.commit];
}
