import { reviewBrief } from '../../../prompts/review.ts';
import { NO_RESTRICTIONS } from '../../../schema/project/tool-rule.ts';
import type { Candidate, MergeRow } from '../../../schema/tables/index.ts';
import type { Flag } from '../../../schema/teams/merge.ts';
import { readAssignment } from '../../../store/reviews/assignment.ts';
import { earlierReviewOf } from '../../../store/reviews/rounds.ts';
import { diffCommits } from '../../../workspace/git/patch.ts';
import { hiddenGlobs } from '../../permissions/decide.ts';
import { caughtPaths } from '../../permissions/path-patterns.ts';
import { policyOf } from '../../permissions/policy.ts';
import { maskFor } from '../../secrets/secrets.ts';
import type { MergeContext } from '../context.ts';

export interface Proposal {
  candidate: Candidate;
  message: string;
  flags: Flag[];
}

/** All that a reviewing agent is told of a change. */
export async function briefFor(
  { worker, team, objects }: MergeContext,
  merge: MergeRow,
  { candidate, message, flags }: Proposal,
  hasPassed: boolean,
): Promise<string> {
  const { author, ...asked } = await readAssignment(worker.store.db, team, merge);
  const { git } = objects.repo;
  const [before, after] = [candidate.head.commit, candidate.result.commit];
  const whole = await diffCommits(git, before, after);
  // A diff must not show a model a file that a rule keeps agents from reading.
  const paths = whole.files.flatMap(({ path, oldPath }) => (oldPath === null ? [path] : [oldPath, path]));
  const teamPolicy = policyOf({ ...author, restrictions: NO_RESTRICTIONS }, team, false);
  const { caught: hidden } = await caughtPaths(hiddenGlobs(teamPolicy), paths);
  const { patch, truncated } = hidden.length === 0 ? whole : await diffCommits(git, before, after, { except: hidden });
  const brief = reviewBrief({
    ...asked,
    mend: merge.work.kind === 'change' ? merge.work.mend?.subject : undefined,
    message,
    flags,
    // Before it is cut, which could split a secret.
    diff: { files: whole.files, patch: maskFor(team, patch), truncated },
    hidden,
    passed: hasPassed ? team.settings.verify : null,
    earlier: earlierReviewOf(merge),
  });
  return maskFor(team, brief);
}
