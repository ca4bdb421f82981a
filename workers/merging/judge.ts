import type { Snapshot } from '../../schema/files.ts';
import type { MergeRow, TeamRow } from '../../schema/tables/index.ts';
import { cleanText, clip } from '../../schema/text.ts';
import type { MergeOutcome, Verdict } from '../../store/merges/landing.ts';
import { type Merged, mergeCommits, mergeTrees, pathsWithNewMarkers } from '../../workspace/merge.ts';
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

/** Merges and verifies, and puts the resulting commit in the hub. It decides the outcome but records nothing. */
export async function judge(hearing: Hearing, merge: MergeRow): Promise<MergeOutcome> {
  const { team, objects, signal, life } = hearing;
  const { head } = team;
  const { work } = merge;
  if (work.kind === 'check') {
    await objects.fetch([head.commit], signal);
    return { status: 'landed', head, output: null, verdict: await verify(hearing, head) };
  }

  const { tree, conflicts } = await mergeOntoHead(hearing, work);
  if (conflicts.length > 0) return { status: 'conflict', conflicts };
  if (tree === head.tree && work.kind === 'change') return { status: 'landed', head, output: null };
  const parents = work.kind === 'sync' ? [head.commit, work.commit] : [head.commit];
  const commit = await objects.repo.git.commitTree(tree, parents, commitMessage(team, merge), team.source.identity);

  const outcome = await gate(hearing, { commit, tree, head: commit });
  if (outcome.status === 'landed') await objects.save(`refs/landings/${life.id}`, commit, signal);
  return outcome;
}

async function mergeOntoHead(
  { team: { head }, objects, signal }: Hearing,
  work: Exclude<MergeRow['work'], { kind: 'check' }>,
): Promise<Merged> {
  const { git } = objects.repo;
  if (work.kind === 'sync') {
    await objects.fetch([head.commit, work.commit], signal);
    return mergeCommits(git, head.commit, work.commit);
  }
  const { base, checkpoint } = work.change;
  await objects.fetch([head.commit, base.commit, checkpoint.commit], signal);
  const merged = await mergeTrees(git, base.tree, head.tree, checkpoint.tree);
  if (merged.conflicts.length > 0) return merged;
  return { ...merged, conflicts: await pathsWithNewMarkers(git, head.tree, merged.tree, work.conflicts) };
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
