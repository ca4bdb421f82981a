import type { Snapshot } from '../../schema/files.ts';
import type { MergeRow, TeamRow } from '../../schema/tables/index.ts';
import { cleanText, clip, listSome } from '../../schema/text.ts';
import type { MergeOutcome, Verdict } from '../../store/merges/landing.ts';
import { mergeCommits, mergeTrees, pathsWithNewMarkers } from '../../workspace/merge.ts';
import { submodulesWithWork } from '../../workspace/submodules.ts';
import type { TeamObjects } from '../../workspace/team-objects.ts';
import { runTeamCommand } from '../files/team-command.ts';
import type { Life } from '../life.ts';

export interface Hearing {
  life: Life;
  team: TeamRow;
  objects: TeamObjects;
  signal: AbortSignal;
}

export const scratchKey = (teamId: string): string => `merge-${teamId}`;

/**
 * Merges and verifies, and puts the resulting commits in the hub. It decides the outcomes of the batch's first merges,
 * and records nothing. There are none when several changes are red together, since any of them may be to blame.
 */
export async function judge(hearing: Hearing, batch: MergeRow[]): Promise<MergeOutcome[]> {
  const [first] = batch;
  if (first?.work.kind === 'check') return [await judgeHead(hearing)];
  if (first?.work.kind === 'sync') return [await judgeSync(hearing, first, first.work.commit)];

  const { team, objects, signal } = hearing;
  const changes = batch.flatMap((merge) => (merge.work.kind === 'change' ? [{ merge, work: merge.work }] : []));
  const commits = changes.flatMap(({ work: { change } }) => [change.base.commit, change.checkpoint.commit]);
  await objects.fetch([team.head.commit, ...commits], signal);
  const stack: Snapshot[] = [];
  for (const { merge, work } of changes) {
    const next = await stackChange(hearing, merge, work, stack.at(-1) ?? team.head);
    // What does not go on top of unlanded changes is judged once their fate is known.
    if ('status' in next && stack.length === 0) return [next];
    if ('status' in next) break;
    stack.push(next);
  }
  return proposeStack(hearing, stack);
}

const unchanged = ({ head }: TeamRow): MergeOutcome => ({ status: 'landed', head, output: null });

async function judgeHead(hearing: Hearing): Promise<MergeOutcome> {
  const { team, objects, signal } = hearing;
  // It was switched off while the check waited.
  if (team.settings.verify === null) return unchanged(team);
  await objects.fetch([team.head.commit], signal);
  return { ...unchanged(team), verdict: await verify(hearing, team.head) };
}

async function judgeSync(hearing: Hearing, merge: MergeRow, source: string): Promise<MergeOutcome> {
  const { team, objects, signal } = hearing;
  const { repo } = objects;
  const head = team.head.commit;
  await objects.fetch([head, source], signal);
  if (await repo.isAncestor(source, head)) return unchanged(team);
  if (await repo.isAncestor(head, source)) return propose(hearing, await repo.snapshotOf(source));
  const { tree, conflicts } = await mergeCommits(repo.git, head, source);
  if (conflicts.length > 0) return { status: 'conflict', conflicts };
  return propose(hearing, await commitOf(hearing, merge, tree, [head, source]));
}

/** The change as a commit on `head`, or the outcome of one that makes none. */
async function stackChange(
  hearing: Hearing,
  merge: MergeRow,
  work: Extract<MergeRow['work'], { kind: 'change' }>,
  head: Snapshot,
): Promise<Snapshot | MergeOutcome> {
  const { git } = hearing.objects.repo;
  const { base, checkpoint } = work.change;
  const submodules = await submodulesWithWork(git, base.tree, checkpoint.tree);
  if (submodules.length > 0) return { status: 'failed', output: submoduleRefusal(submodules) };

  const { tree, conflicts } = await mergeTrees(hearing.objects, base.tree, head.tree, checkpoint.tree);
  const unresolved = conflicts.length > 0 ? conflicts : await pathsWithNewMarkers(git, head.tree, tree, work.conflicts);
  if (unresolved.length > 0) return { status: 'conflict', conflicts: unresolved };
  return tree === head.tree ? unchanged(hearing.team) : commitOf(hearing, merge, tree, [head.commit]);
}

/** One run of `verify`, on the top commit, lands them all. */
async function proposeStack(hearing: Hearing, stack: Snapshot[]): Promise<MergeOutcome[]> {
  const [below, top] = [stack.slice(0, -1), stack.at(-1)];
  if (!top) return [];
  const outcome = await propose(hearing, top);
  if (outcome.status !== 'landed') return below.length === 0 ? [outcome] : [];
  return [...below.map((head): MergeOutcome => ({ status: 'landed', head, output: outcome.output })), outcome];
}

const submoduleRefusal = (paths: string[]): string =>
  `Changes inside a submodule cannot land: ${listSome(paths)}. Move them out of it, or undo them.`;

async function commitOf(
  { team, objects }: Hearing,
  merge: MergeRow,
  tree: string,
  parents: string[],
): Promise<Snapshot> {
  const commit = await objects.repo.git.commitTree(tree, parents, commitMessage(team, merge), team.source.identity);
  return { commit, tree, head: commit };
}

async function propose(hearing: Hearing, candidate: Snapshot): Promise<MergeOutcome> {
  const { objects, life, signal } = hearing;
  const outcome = await gate(hearing, candidate);
  if (outcome.status === 'landed')
    await objects.save({ ref: `refs/landings/${life.id}`, commit: candidate.commit }, signal);
  return outcome;
}

/** A green branch never turns red. One that has never been green takes changes until `verify` first passes. */
async function gate(hearing: Hearing, candidate: Snapshot): Promise<MergeOutcome> {
  const { settings, head, wasGreen, verdict: known } = hearing.team;
  if (settings.verify === null || settings.verifyOn === 'end')
    return { status: 'landed', head: candidate, output: null };

  const verdict = await verify(hearing, candidate);
  const landed: MergeOutcome = { status: 'landed', head: candidate, output: verdict.output, verdict };
  if (verdict.passed) return landed;
  if (wasGreen) return { status: 'failed', output: verdict.output };
  const ofHead = known?.commit === head.commit ? known : await verify(hearing, head);
  return ofHead.passed ? { status: 'failed', output: verdict.output, verdict: ofHead } : landed;
}

/** The scratch worktree keeps its ignored files between runs, so that installs and builds stay warm. */
async function verify({ life, team, objects, signal }: Hearing, snapshot: Snapshot): Promise<Verdict> {
  const key = scratchKey(team.id);
  const warm = life.worktrees.take(key);
  await warm?.moveTo(snapshot);
  const worktree = warm ?? (await life.worktrees.create(key, team, objects, snapshot));
  const setup = await runTeamCommand(worktree, team, 'setup', signal);
  return {
    commit: snapshot.commit,
    ...(setup.passed ? await runTeamCommand(worktree, team, 'verify', signal) : setup),
  };
}

function commitMessage(team: TeamRow, { subject, agent, taskId, work }: MergeRow): string {
  const body = work.kind === 'change' && work.result ? clip(work.result.trim(), 2_000) : null;
  const trailers = [`Muster-Team: ${team.name}`, taskId !== null && `Muster-Task: ${taskId}`, `Muster-Agent: ${agent}`];
  return cleanText([subject, body, trailers.filter(Boolean).join('\n')].filter(Boolean).join('\n\n'));
}
