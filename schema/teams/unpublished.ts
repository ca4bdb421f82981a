import { z } from 'zod';
import { namedObject } from '../basics/fields.ts';

export const DAY_MS = 86_400_000;

export const UnpublishedWork = namedObject('UnpublishedWork', {
  commit: z.string().describe('The commit that holds it.'),
  description: z.string().describe('What work it is, in words.'),
  command: z
    .string()
    .describe(
      "Makes it a branch of the repository that it is run in, on the server's machine. For a person's token it runs wherever `MUSTER_URL` is set, and git's password is the token.",
    ),
});
export type UnpublishedWork = z.infer<typeof UnpublishedWork>;

/** What deleting a team would lose. */
export const Unpublished = namedObject('Unpublished', {
  work: z.array(UnpublishedWork).describe("What is neither in the team's repository nor on its remote."),
  problem: z.string().nullable().describe('Why one of those could not be asked, so that `work` may list too much.'),
  lastSeq: z.int().describe("The team's latest event when this was looked up, for `ifLastSeq`."),
});
export type Unpublished = z.infer<typeof Unpublished>;

/** What to fetch, so that a piece of work becomes a branch. */
export const rescueRefspec = (team: string, commit: string): string =>
  `${commit}:refs/heads/rescued/${team}-${commit.slice(0, 8)}`;
