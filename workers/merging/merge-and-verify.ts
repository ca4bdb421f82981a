import type { ChangeWork, MergeRow, TeamRow } from '../../schema/tables/index.ts';
import type { Snapshot } from '../../schema/teams/files.ts';
import type { BatchResult, MergeOutcome } from '../../store/merges/landing.ts';
import { listChanges } from '../../workspace/git/diff.ts';
import { startOfChange } from '../../workspace/git/own-commits.ts';
import { mergeCommits, mergeTrees, pathsWithNewMarkers } from '../../workspace/hub/merge.ts';
import { commitAsUser, SigningFailed, type UserCommit } from '../../workspace/source/signing.ts';
import { globsOf, pathMatcher } from '../permissions/path-patterns.ts';
import { messageOfChange, messageOfSync } from './commit-message.ts';
import type { MergeContext } from './context.ts';
import { flagsOf } from './flags/index.ts';
import { checkBase, checkFinalHead, gate } from './gate.ts';
import { contentRefusal, markerRefusal, secretRefusal } from './refusals.ts';

type Landing = Extract<MergeOutcome, { status: 'landed' }>;

/**
 * Merges and verifies, and puts the resulting commits in the hub. It decides the outcomes of the batch's first merges,
 * and records nothing. There are none when several changes are red together, since any of them may be to blame.
 */
export async function mergeAndVerify(context: MergeContext, batch: MergeRow[]): Promise<BatchResult> {
  const { team, objects, signal } = context;
  await objects.fetch([team.head.commit, ...batch.flatMap(commitsOf)], signal);
  const [first] = batch;
  if (first?.work.kind === 'sync') return mergeSource(context, first, first.work.commit);
  if (first?.work.kind === 'change') return stackChanges(context, batch);

  const outcomes = [unchanged(team)];
  // It was switched off while the check waited.
  if (team.settings.verify === null) return { outcomes };
  if (first?.work.kind !== 'base') return { outcomes, headCheck: await checkFinalHead(context) };
  return { outcomes, ...(await checkBase(context, first.work.mayReuse)) };
}

function commitsOf({ work }: MergeRow): string[] {
  if (work.kind === 'change') return [work.change.base.commit, work.change.checkpoint.commit];
  return work.kind === 'sync' ? [work.commit] : [];
}

const unchanged = ({ head }: TeamRow): Landing => ({ status: 'landed', head });

async function mergeSource(context: MergeContext, merge: MergeRow, source: string): Promise<BatchResult> {
  const { team, objects } = context;
  const { repo } = objects;
  const head = team.head.commit;
  if (await repo.isAncestor(source, head)) return { outcomes: [unchanged(team)] };
  if (await repo.isAncestor(head, source))
    return propose(context, [{ status: 'landed', head: await repo.snapshotOf(source) }]);
  const { tree, conflicts } = await mergeCommits(repo.git, head, source);
  if (conflicts.length > 0) return { outcomes: [{ status: 'conflict', conflicts }] };
  const merged = await commit(context, { tree, parents: [head, source], message: messageOfSync(team, merge) });
  return merged.status === 'landed' ? propose(context, [merged]) : { outcomes: [merged] };
}

async function stackChanges(context: MergeContext, batch: MergeRow[]): Promise<BatchResult> {
  const stack: Landing[] = [];
  for (const merge of batch) {
    const below = stack.at(-1)?.head ?? context.team.head;
    const next = merge.work.kind === 'change' ? await stackChange(context, merge, merge.work, below) : null;
    if (next?.status === 'landed' && next.head !== below) stack.push(next);
    // What does not go on top of unlanded changes is decided once their fate is known.
    else if (next && stack.length === 0) return { outcomes: [next] };
    else break;
  }
  return propose(context, stack);
}

/** The change as a commit on `head`, which is yet to be verified, or the reason why it makes none. */
async function stackChange(
  context: MergeContext,
  merge: MergeRow,
  work: ChangeWork,
  head: Snapshot,
): Promise<MergeOutcome> {
  const { team, objects } = context;
  const { git } = objects.repo;
  const { checkpoint } = work.change;
  const start = await startOfChange(git, work.change);
  const unsound = await contentRefusal(objects, start, checkpoint.tree);
  if (unsound) return { status: 'failed', refusal: unsound };

  const { tree, conflicts } = await mergeTrees(objects, start, head.tree, checkpoint.tree);
  const unresolved = conflicts.length > 0 ? conflicts : await pathsWithNewMarkers(git, head.tree, tree, work.conflicts);
  if (unresolved.length > 0) return { status: 'conflict', conflicts: unresolved };
  if (tree === head.tree) return { status: 'landed', head };

  const refusal =
    (await markerRefusal(git, team, head.tree, tree)) ?? (await secretRefusal(git, team, head.tree, tree));
  if (refusal) return { status: 'failed', refusal };

  const changes = await listChanges(git, head.tree, tree);
  const flags = await flagsOf(git, { verify: team.settings.verify, before: head.tree, after: tree, changes });
  const message = await messageOfChange(context, merge, work, changes);
  const subject = message.slice(0, message.indexOf('\n'));
  const globs = team.settings.protectedPaths.flatMap((pattern) => globsOf(pattern, false, null));
  const paths = changes.map(({ path }) => path).filter(pathMatcher(globs, true));
  const approved = new Set(work.approvedPaths);
  // Before any check, since `setup` would run what the change put in those files.
  if (paths.some((path) => !approved.has(path))) return { status: 'in_review', paths, flags, subject };
  return { ...(await commit(context, { tree, parents: [head.commit], message })), flags, subject };
}

async function commit({ worker, team, objects }: MergeContext, content: UserCommit): Promise<MergeOutcome> {
  try {
    const id = await commitAsUser(objects.repo, team.source, content, worker.userEnv);
    return { status: 'landed', head: { commit: id, tree: content.tree, head: id } };
  } catch (error) {
    if (error instanceof SigningFailed) return { status: 'blocked', refusal: error.message };
    throw error;
  }
}

/** One run of the checks, on the top commit, lands them all. */
async function propose(context: MergeContext, stack: Landing[]): Promise<BatchResult> {
  const { team, objects, worker, signal } = context;
  const top = stack.at(-1);
  if (!top) return { outcomes: [] };
  const deleted = ['diff-tree', '-r', '--name-only', '--diff-filter=D', team.head.tree, top.head.tree];
  const { status, ...checks } = await gate(context, top.head, (await objects.repo.git.run(deleted)) !== '');
  if (status === 'failed' && stack.length > 1) return { outcomes: [], headCheck: checks.headCheck };
  if (status !== 'landed')
    return { ...checks, outcomes: stack.map(({ flags, subject }) => ({ status, flags, subject })) };
  await objects.save({ ref: `refs/landings/${worker.id}`, commit: top.head.commit }, signal);
  return { ...checks, outcomes: stack };
}
