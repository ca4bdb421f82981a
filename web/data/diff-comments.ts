import { counted, fenceFor } from '../../schema/basics/text.ts';
import { visibleName } from '../../schema/teams/diff-text.ts';
import { useDraft } from './draft.ts';

/** A comment on a line of a diff, which has not been sent yet. */
export interface Comment {
  /** Which of the team's diffs, as its address names it. Empty for the whole branch. */
  view: string;
  /** The commit that `line` counts in. */
  commit: string;
  path: string;
  line: number;
  isRemoved: boolean;
  /** The line, or an excerpt of a long one. */
  code: string;
  text: string;
}

export const idOf = ({ view, commit, path, line, isRemoved }: Comment): string =>
  JSON.stringify([view, commit, path, line, isRemoved]);

export const placeOf = ({ path, line, isRemoved }: Comment): string =>
  `${visibleName(path)}:${line}${isRemoved ? ' (removed)' : ''}`;

/** One message for an agent. Its first line can be a task's subject. */
export function commentsAsText(comments: Comment[], note?: string): string {
  const [only, ...others] = comments;
  const subject =
    only && others.length === 0 ? `a review comment on ${placeOf(only)}` : counted(comments.length, 'review comment');
  const each = comments.map((comment) => {
    const fence = fenceFor(comment.code);
    const place = `${placeOf(comment)}, numbered as in ${comment.commit.slice(0, 12)}`;
    return [place, fence, comment.code, fence, comment.text.trim()].join('\n');
  });
  return [`Address ${subject}`, note, ...each].filter(Boolean).join('\n\n');
}

export interface Drafts {
  all: Comment[];
  /** Adds it, or replaces the one at its place. */
  put(comment: Comment): void;
  remove(...comments: Comment[]): void;
}

/** They last as long as the browser's tab. */
export function useCommentDrafts(teamId: string): Drafts {
  const [all, setAll] = useDraft<Comment[]>([teamId, 'comments'], []);
  return {
    all,
    put: (comment) => setAll((kept) => [...new Map([...kept, comment].map((each) => [idOf(each), each])).values()]),
    remove: (...gone) => setAll((kept) => kept.filter((comment) => !gone.map(idOf).includes(idOf(comment)))),
  };
}
