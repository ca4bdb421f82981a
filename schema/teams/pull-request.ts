import { z } from 'zod';
import { namedObject, RequiredLine } from '../basics/fields.ts';

/** Red CI becomes work this often, and as often again after each word from a person. */
export const CI_TRIES = 3;

export const PullRequestOptions = z.strictObject({
  base: RequiredLine.optional().describe(
    'The branch to merge into. By default it is the one that the team started from if the forge has that, else the default branch.',
  ),
  draft: z
    .boolean()
    .optional()
    .describe(
      'True leaves it a draft, and false opens it as ready. By default it is a draft until the team completes.',
    ),
});
export type PullRequestOptions = z.infer<typeof PullRequestOptions>;

export const PullRequestSetting = z
  .union([z.boolean(), PullRequestOptions], { error: 'must be true, false, or an object with base and draft' })
  .nullable()
  .describe('Opens a pull request for the branch, and follows it up. It implies `push`.');

/** Null when no pull request is wanted. */
export function optionsOf(setting: z.infer<typeof PullRequestSetting> | undefined): PullRequestOptions | null {
  return setting === true ? {} : setting || null;
}

export const IssueReference = z
  .union([z.int().min(1), RequiredLine], { error: "must be an issue's number or URL" })
  .describe('The goal comes from this issue of `repo`, after `prompt` if there is one. It starts a lead.');

export const TeamPullRequest = namedObject('PullRequest', {
  number: z.int().describe('Its number on the forge.'),
  url: z.string().describe('Its page on the forge.'),
  state: z
    .enum(['open', 'merged', 'closed'])
    .describe('As it was when Muster last looked. `closed` means without being merged.'),
  draft: z.boolean().describe('Whether it is still a draft.'),
});
export type TeamPullRequest = z.infer<typeof TeamPullRequest>;

/** An issue as it stood when a team was asked for. */
export interface Ticket {
  number: number;
  title: string;
  labels: string[];
  goal: string;
  /** Of the comments that it had by then. */
  commentIds: string[];
}

/** How a team is about to rest. It shows as running until a server has told the forge, or has tried to. */
export interface Ending {
  status: 'completed' | 'stalled' | 'failed';
  reason: string | null;
  /** Tells it from an earlier one that looked the same. */
  id: string;
  isTried: boolean;
  /** Why the forge does not know of it yet. */
  error: string | null;
}

/** What a team's status and view need to know of its forge. The rest is in its link. */
export interface ForgeState {
  issue: number | null;
  pullRequest: TeamPullRequest | null;
  ending: Ending | null;
  /** Of the latest look at the forge. */
  error: string | null;
  /** What failed in CI when that was last looked at. */
  redChecks?: { commit: string; names: string[] };
}

const CLOSING =
  /\b((?:clos|resolv)e[sd]?|fix(?:e[sd])?|reopen(?:s|ed)?)(:?\s{0,20})(?=(?:[\w.-]{1,100}\/[\w.-]{1,100})?[#!](\d+)|GH-\d|https?:)/gi;

/** A forge closes whatever follows a word such as "Fixes". One more word in between keeps the sense, and closes nothing. */
export function closingOnly(issue: number | null, text: string): string {
  return text.replace(CLOSING, (found, word: string, gap: string, number: string | undefined, at: number) => {
    const isOwn = Number(number) === issue && text[at + found.length] === '#';
    return isOwn ? found : `${word}${gap.trimEnd()} issue `;
  });
}
