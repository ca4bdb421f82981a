import { clip, fenceFor, listSome } from '../schema/basics/text.ts';
import type { TaskRow } from '../schema/tables/index.ts';
import { describeFlags } from '../schema/teams/flag-text.ts';
import type { Diff, Flag } from '../schema/teams/merge.ts';
import type { Review } from '../schema/teams/review.ts';
import { describeVerdict, reviewNotes } from '../schema/teams/review-text.ts';
import { render } from './template.ts';

const MOST = { patchChars: 60_000, taskChars: 20_000, briefChars: 20_000, files: 200 };

export interface ReviewFacts {
  task: Pick<TaskRow, 'subject' | 'description'> | undefined;
  /** The subject of the merge or revert that the change finishes. That, and not the team's goal, is what was asked. */
  mend?: string;
  briefs: string[];
  otherTasks: string[];
  message: string;
  flags: Flag[];
  diff: Pick<Diff, 'files' | 'patch' | 'truncated'>;
  /** The files that are kept out of the patch. */
  hidden: string[];
  /** The command that has passed on the change. */
  passed: string | null;
  earlier: Review | undefined;
}

/** Nothing in `text` can end the block. */
function fenced(text: string): string {
  const fence = fenceFor(text);
  return `${fence}\n${text.trimEnd()}\n${fence}`;
}

/** The files' patches that fit, in their order. The longest go first, so a lock file crowds out no source. */
export function fitPatch(patch: string, chars = MOST.patchChars): { text: string; isWhole: boolean } {
  const parts = patch.split(/(?<=\n)(?=diff --git )/);
  let room = chars;
  const kept = new Set(
    parts
      .toSorted((one, other) => one.length - other.length)
      .filter(({ length }) => {
        room -= length;
        return room >= 0;
      }),
  );
  return { text: parts.filter((part) => kept.has(part)).join(''), isWhole: room >= 0 };
}

function listFiles(files: Diff['files']): string {
  const lines = files.slice(0, MOST.files).map(({ path, oldPath, additions, deletions }) => {
    const counts = additions === null ? 'binary' : `+${additions} -${deletions}`;
    return `${counts} ${path}${oldPath === null ? '' : ` (renamed from ${oldPath})`}`;
  });
  return [...lines, ...(files.length > MOST.files ? [`and ${files.length - MOST.files} more`] : [])].join('\n');
}

export function reviewBrief(facts: ReviewFacts): string {
  const { task, mend, briefs, otherTasks, message, flags, diff, hidden, passed, earlier } = facts;
  const part = (name: string, text: string): string => (text ? render(`review/${name}`, { text: fenced(text) }) : '');
  const request = [
    part('task', task ? clip(`${task.subject}\n\n${task.description}`, MOST.taskChars) : ''),
    part('briefs', briefs.map((brief) => clip(brief, MOST.briefChars)).join('\n\n')),
  ];
  const patch = fitPatch(diff.patch);
  return [
    render('review/opening'),
    ...(mend ? [part('mend', mend)] : request),
    part('other-tasks', otherTasks.map((subject) => clip(subject, 200)).join('\n')),
    part('earlier', earlier ? [describeVerdict(earlier), ...reviewNotes(earlier)].join('\n') : ''),
    passed === null ? render('review/unchecked') : part('checked', passed),
    part('flags', describeFlags(flags).join('\n')),
    part('message', message),
    part('files', listFiles(diff.files)),
    part('diff', patch.text),
    patch.isWhole && !diff.truncated ? '' : render('review/diff-cut'),
    part('hidden', listSome(hidden, MOST.files)),
    render('review/verdict'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
