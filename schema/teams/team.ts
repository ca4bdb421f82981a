import { z } from 'zod';
import { invalid } from '../basics/errors.ts';
import {
  Count,
  Environment,
  Name,
  namedObject,
  PermissionMode,
  RequiredArgument,
  RequiredLine,
  RequiredText,
  Text,
  Time,
} from '../basics/fields.ts';
import { OutputSchema } from '../basics/output-schema.ts';
import { Usage } from '../basics/usage.ts';
import { AllowedHost } from '../project/allowed-host.ts';
import { McpServers } from '../project/mcp-server.ts';
import { PROJECT_FILE_LIMITS } from '../project/project-files.ts';
import { ToolRules } from '../project/tool-rule.ts';
import { CheckOutcome } from './check.ts';
import { Person } from './person.ts';
import { IssueReference, PullRequestOptions, PullRequestSetting, TeamPullRequest } from './pull-request.ts';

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

/** Any other would match nothing. */
const RepositoryPattern = RequiredLine.refine(
  (pattern) => !/^(!|~\/|\/\/)/.test(pattern),
  'must be a pattern from the root of the repository, with no "!"',
);

/** What `PATCH` can change. Null switches a setting off. */
export const TeamSettings = z.strictObject({
  description: Text.nullable().describe('A note for people.'),
  verify: RequiredArgument.nullable().describe(
    'A shell command that must pass for a change to land, such as `npm test`.',
  ),
  verifyOn: z
    .enum(['task', 'end'])
    .describe('When `verify` runs: `task` before every landing, or `end` once all has landed.'),
  verifyTimeoutMs: z
    .int()
    .min(1)
    .max(86_400_000)
    .describe('How long `verify` may take. `setup` gets the same time, and at least ten minutes.'),
  setup: RequiredArgument.nullable().describe('A shell command that installs the dependencies, such as `npm ci`.'),
  setupInputs: z
    .array(
      RepositoryPattern.refine(
        (pattern) => !/[{}]|(^|\/)\.\.(\/|$)/.test(pattern),
        'must have no braces and no "..": give each pattern by itself',
      ),
    )
    .max(200)
    .nullable()
    .describe(
      'The files on which the result of `setup` depends. Null stands for the usual manifests and lock files, and whatever else it reads.',
    ),
  vars: Environment.describe(
    "Environment variables for the team's commands. They are no secret, and can be read back.",
  ),
  onRedBase: z
    .enum(['land', 'stop'])
    .describe('If `verify` fails before any work, `land` lands changes unverified, and `stop` stalls the team.'),
  protectedPaths: z
    .array(RepositoryPattern)
    .max(1_000)
    .describe('Globs. A change to a file that matches one waits for a person before it lands.'),
  review: RequiredLine.nullable().describe('Who reviews each change before it lands: `person`, or an agent type.'),
  model: RequiredLine.nullable().describe(
    "The id or alias of the agents' model. Null stands for `ANTHROPIC_MODEL`, or Muster's default.",
  ),
  appendSystemPrompt: z
    .string()
    .max(PROJECT_FILE_LIMITS.instructionChars)
    .nullable()
    .describe('Instructions for every agent.'),
  outputStyle: RequiredLine.nullable().describe('`Explanatory`, `Learning`, or one from `.claude/output-styles`.'),
  permissionMode: PermissionMode,
  allowedTools: ToolRules.describe('Rules for calls that run without asking, such as `Bash(npm test:*)`.'),
  askTools: ToolRules.describe('Rules for calls that need an approval.'),
  disallowedTools: ToolRules.describe('Rules for calls that are refused.'),
  trustRepo: z
    .boolean()
    .describe("Whether the repository's own allow rules, variables, hooks and MCP servers are used."),
  allowedHosts: z
    .array(AllowedHost)
    .max(1_000)
    .describe('What sandboxed commands may reach: `host`, `*.host`, `host:port`, or `*` for any.'),
  maxBudgetUsd: z
    .number()
    .min(0)
    .max(1_000_000)
    .nullable()
    .describe('The most that the team may spend on models, in US dollars. It then waits for more.'),
  maxTurns: Count.nullable().describe(
    'The most replies that one agent may get from the model. One that needs more fails.',
  ),
  maxAgents: Count.describe('How many agents may run at once. The others are `queued`.'),
  deadline: z.iso
    .datetime({ offset: true, error: 'must be a time with its zone, such as 2030-01-31T07:00:00Z' })
    .nullable()
    .describe('When the server stops the team, unless it has completed, failed or stalled by then.'),
  shutdownTimeoutMs: z
    .int()
    .min(1)
    .max(86_400_000)
    .describe('How long an agent has to answer a `shutdown_request` before it is stopped.'),
  conflictTimeoutMs: z
    .int()
    .min(1)
    .max(86_400_000)
    .describe('How long other changes wait for an author who mends a conflict.'),
  push: z.boolean().describe("Whether the team's branch is also pushed to the remote."),
  pullRequest: PullRequestSetting,
});
export type TeamSettings = z.infer<typeof TeamSettings>;

export const DEFAULT_SETTINGS: TeamSettings = {
  description: null,
  verify: null,
  verifyOn: 'task',
  verifyTimeoutMs: 600_000,
  setup: null,
  setupInputs: null,
  vars: {},
  onRedBase: 'land',
  protectedPaths: [],
  review: null,
  model: null,
  appendSystemPrompt: null,
  outputStyle: null,
  permissionMode: 'acceptEdits',
  allowedTools: [],
  askTools: [],
  disallowedTools: [],
  trustRepo: false,
  allowedHosts: [],
  maxBudgetUsd: null,
  maxTurns: null,
  maxAgents: 16,
  deadline: null,
  shutdownTimeoutMs: 30_000,
  conflictTimeoutMs: 300_000,
  push: false,
  pullRequest: null,
};

/** `requested` is the part of `settings` that someone has just asked for. */
export function withImpliedPush<Settings extends TeamSettings>(
  settings: Settings,
  requested: Partial<TeamSettings>,
): Settings {
  if (!settings.pullRequest) return settings;
  if (requested.push === false) throw invalid('push: cannot be false while pullRequest is on.');
  return { ...settings, push: true };
}

export const UpdateTeam = TeamSettings.extend({
  env: Environment.describe("Secret variables for the team's commands. Only their names can be read back."),
  setupEnv: Environment.describe('Secret variables that only `setup` sees. Only their names can be read back.'),
  mcpServers: McpServers.describe('MCP servers whose tools agents may use, by name. Only the names can be read back.'),
})
  .partial()
  .meta({ id: 'UpdateTeam' });
export type UpdateTeam = z.infer<typeof UpdateTeam>;

export const CreateTeam = UpdateTeam.extend({
  name: Name.optional().describe('Its branch is `muster/NAME`. Without it, one is made up.'),
  repo: RequiredArgument.optional().describe(
    'A path on the server, or a git URL. Without it, the team starts on an empty repository.',
  ),
  baseRef: RequiredArgument.optional().describe('The branch, tag or commit to start from. The default is `HEAD`.'),
  includeDirty: z.boolean().optional().describe('Whether the uncommitted changes in `repo` are taken along.'),
  useSettingsFile: z.boolean().optional().describe('False leaves `.muster.json` unread, trusted or not.'),
  branchAtStart: z.boolean().optional().describe('False makes no branch in `repo` until work lands.'),
  fallbackPermissionMode: PermissionMode.optional().describe(
    "For when neither the request nor the repository's files choose a mode.",
  ),
  prompt: RequiredText.optional().describe(
    'The goal. It starts a lead. Without a goal, the team waits for tasks or agents.',
  ),
  issue: IssueReference.optional(),
  leadType: RequiredLine.optional().describe('The agent type of the lead.'),
  outputSchema: OutputSchema.optional().describe(
    "A JSON Schema that the lead's answer must fit. The answer then becomes `structuredOutput`.",
  ),
}).meta({ id: 'CreateTeam', description: 'What a team is made from.' });
export type CreateTeam = z.infer<typeof CreateTeam>;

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
