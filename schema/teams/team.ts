import { z } from 'zod';
import { Name, namedObject, RequiredArgument, Time } from '../basics/fields.ts';
import { Usage } from '../basics/usage.ts';
import { CheckOutcome } from './check.ts';
import { Person } from './person.ts';
import { PullRequestOptions, TeamPullRequest } from './pull-request.ts';
import { TeamSettings } from './team-settings.ts';

export const TeamStatus = z.enum(['idle', 'running', 'waiting', 'completed', 'stalled', 'failed', 'stopped']);
export type TeamStatus = z.infer<typeof TeamStatus>;

export const StalledOn = z.enum(['base', 'merge', 'head', 'tasks', 'mend', 'mail', 'agents', 'failure']);
export type StalledOn = z.infer<typeof StalledOn>;

/** Of the teams that may be pruned. A stalled one still waits for a person. */
export const ENDED_STATUSES: readonly TeamStatus[] = ['completed', 'failed', 'stopped'];

/** A review may yet bring it more work. */
export const awaitsReview = ({ status, pullRequest }: Pick<Team, 'status' | 'pullRequest'>): boolean =>
  status !== 'stopped' && pullRequest?.state === 'open';

/** How the reason of a team begins that was stopped at its deadline. */
export const OUT_OF_TIME = 'It ran out of time.';

export const branchOf = (teamName: string): string => `muster/${teamName}`;

/** The `source` of the warning that the last sync could not reach the remote. */
export const SYNC_WARNING = 'sync';

export const SyncTeam = z.strictObject({
  ref: RequiredArgument.optional().describe(
    'The ref of `repo` to merge. The default is the one that the team started from.',
  ),
});

export const TeamWarning = namedObject(
  {
    id: 'TeamWarning',
    description: "Something in the team's set-up that Muster leaves out or cannot use. The team goes on without it.",
  },
  {
    source: z.string().describe('The file or the part of the set-up that it is about.'),
    message: z.string().describe('What is wrong, in words.'),
  },
);
export type TeamWarning = z.infer<typeof TeamWarning>;

export const TeamOrigin = namedObject('TeamOrigin', {
  kind: z.enum(['schedule', 'trigger']).describe('What made the team.'),
  id: z.string().describe('Of that schedule or trigger, which may have been removed since.'),
});
export type TeamOrigin = z.infer<typeof TeamOrigin>;

export const GOAL_CHARS = 2_000;

export const Team = namedObject(
  { id: 'Team', description: 'A team, with its settings.' },
  {
    ...TeamSettings.shape,
    id: z.string().describe('Unlike the name, it is never used again after the team is deleted.'),
    name: Name.describe('What routes call it by.'),
    goal: z
      .string()
      .nullable()
      .describe(
        `What it was asked for, cut at ${GOAL_CHARS} characters: its prompt, its issue's title, or else the first task or agent that a client added.`,
      ),
    dismissedAt: Time.nullable().describe('When a person dismissed it. Null again once something new needs a person.'),
    status: TeamStatus.describe(
      '`idle` has had no work. `running` is at work. `waiting` is held by what `reason` names. `completed` has landed everything. `stalled` is unfinished, and nothing will move it. `failed` means that its lead did. `stopped` is final.',
    ),
    reason: z
      .string()
      .nullable()
      .describe(
        'Why it has this status. While it waits: `paused`, `approval`, `budget`, `model`, `timer` or `external`.',
      ),
    stalledOn: StalledOn.nullable().describe(
      'What holds up a stalled team. The checks: on its `base`, for a `merge`, or on its `head`. `tasks` that failed or that no one works on. A sync or revert that an agent could not `mend`. `mail` that went in circles. `agents` that wait on each other. Or a `failure` that no agent was left to hear of.',
    ),
    repo: z
      .string()
      .nullable()
      .describe("The repository's path or URL, less any credentials. Null if the team started on an empty one."),
    baseRef: z.string().nullable().describe('The ref that it started from, and that a sync follows.'),
    base: z.string().describe('The commit that it started from.'),
    branch: z.string().describe('The branch that its work lands on: `muster/NAME`.'),
    head: z.string().describe('The newest commit of its branch.'),
    verified: z.boolean().describe('Whether `verify` has passed on `head`.'),
    baseCheck: z
      .enum(['pending', ...CheckOutcome.options])
      .nullable()
      .describe('How the checks went on the commit that the team started from. Null with no `verify`.'),
    baseCheckId: z.string().nullable().describe('The check that gave `baseCheck`.'),
    baseCheckReason: z.string().nullable().describe('How that check ended, in one line.'),
    published: z.boolean().describe('Whether `head` is on the branch in `repo`.'),
    pushed: z.boolean().describe('Whether `head` has been pushed to the remote.'),
    publishError: z.string().nullable().describe('Why the latest try to publish or push its branch failed.'),
    issue: z.int().nullable().describe('The issue that its goal came from.'),
    pullRequest: TeamPullRequest.nullable().describe('Null until one is open.'),
    pullRequestOptions: PullRequestOptions.nullable().describe('The setting `pullRequest`. Null when that is off.'),
    redChecks: z.array(z.string()).describe('The checks of CI that fail on `head`, while its pull request is open.'),
    forgeError: z.string().nullable().describe('Why the latest look at its issue or pull request failed.'),
    envNames: z.array(z.string()).describe('The names of the secrets in `env`.'),
    setupEnvNames: z.array(z.string()).describe('The names of the secrets in `setupEnv`.'),
    mcpServerNames: z.array(z.string()).describe('The names of the servers in `mcpServers`.'),
    warnings: z
      .array(TeamWarning)
      .describe('What in its set-up Muster leaves out or cannot use. The team goes on without it.'),
    result: z.string().nullable().describe("The lead's latest answer."),
    structuredOutput: z.unknown().describe('That answer as JSON, if the team has an `outputSchema`. Otherwise null.'),
    turns: z.int().describe('How many replies its agents have had from models.'),
    usage: Usage,
    costUsd: z.number().describe('What all its model calls have cost, in US dollars.'),
    apiMs: z.number().describe('How long its model calls took, added up.'),
    modelUsage: z
      .record(
        z.string(),
        z.object({
          usage: Usage,
          costUsd: z.number().describe('What the calls of this model have cost, in US dollars.'),
        }),
      )
      .describe('Tokens and cost, by model.'),
    lastSeq: z.int().describe('The `seq` of its latest event.'),
    createdBy: Person.nullable().describe('The person whose team it is. Null when the admin made it.'),
    origin: TeamOrigin.nullable().describe('The schedule or trigger that made it. Null when a request did.'),
    createdAt: Time.describe('When it was made.'),
    updatedAt: Time.describe('When it last changed.'),
  },
);
export type Team = z.infer<typeof Team>;
