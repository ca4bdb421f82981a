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
  description: Text.nullable(),
  verify: RequiredArgument.nullable(),
  verifyOn: z.enum(['task', 'end']),
  verifyTimeoutMs: z.int().min(1).max(86_400_000),
  setup: RequiredArgument.nullable(),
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
  vars: Environment,
  onRedBase: z.enum(['land', 'stop']),
  protectedPaths: z.array(RepositoryPattern).max(1_000),
  review: RequiredLine.nullable().describe('Who reviews each change before it lands: `person`, or an agent type.'),
  model: RequiredLine.nullable(),
  appendSystemPrompt: z.string().max(PROJECT_FILE_LIMITS.instructionChars).nullable(),
  outputStyle: RequiredLine.nullable().describe('`Explanatory`, `Learning`, or one from `.claude/output-styles`.'),
  permissionMode: PermissionMode,
  allowedTools: ToolRules,
  askTools: ToolRules,
  disallowedTools: ToolRules,
  trustRepo: z.boolean(),
  allowedHosts: z.array(AllowedHost).max(1_000),
  maxBudgetUsd: z.number().min(0).max(1_000_000).nullable(),
  maxTurns: Count.nullable(),
  maxAgents: Count,
  deadline: z.iso
    .datetime({ offset: true, error: 'must be a time with its zone, such as 2030-01-31T07:00:00Z' })
    .nullable()
    .describe('When the server stops the team, unless it has completed, failed or stalled by then.'),
  shutdownTimeoutMs: z.int().min(1).max(86_400_000),
  conflictTimeoutMs: z.int().min(1).max(86_400_000),
  push: z.boolean(),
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

export const UpdateTeam = TeamSettings.extend({ env: Environment, setupEnv: Environment, mcpServers: McpServers })
  .partial()
  .meta({ id: 'UpdateTeam' });
export type UpdateTeam = z.infer<typeof UpdateTeam>;

export const CreateTeam = UpdateTeam.extend({
  name: Name.optional(),
  repo: RequiredArgument.optional(),
  baseRef: RequiredArgument.optional(),
  includeDirty: z.boolean().optional(),
  useSettingsFile: z.boolean().optional().describe('False leaves `.muster.json` unread, trusted or not.'),
  branchAtStart: z.boolean().optional().describe('False makes no branch in `repo` until work lands.'),
  fallbackPermissionMode: PermissionMode.optional().describe(
    "For when neither the request nor the repository's files choose a mode.",
  ),
  prompt: RequiredText.optional(),
  issue: IssueReference.optional(),
  leadType: RequiredLine.optional(),
  outputSchema: OutputSchema.optional(),
}).meta({ id: 'CreateTeam' });
export type CreateTeam = z.infer<typeof CreateTeam>;

/** The `source` of the warning that the last sync could not reach the remote. */
export const SYNC_WARNING = 'sync';

export const SyncTeam = z.strictObject({ ref: RequiredArgument.optional() });

/** Something in the team's set-up that Muster leaves out or cannot use. The team goes on without it. */
export const TeamWarning = namedObject('TeamWarning', { source: z.string(), message: z.string() });
export type TeamWarning = z.infer<typeof TeamWarning>;

export const TeamOrigin = namedObject('TeamOrigin', {
  kind: z.enum(['schedule', 'trigger']).describe('What made the team.'),
  id: z.string().describe('Of that schedule or trigger, which may have been removed since.'),
});
export type TeamOrigin = z.infer<typeof TeamOrigin>;

export const GOAL_CHARS = 2_000;

export const Team = namedObject('Team', {
  ...TeamSettings.shape,
  id: z.string(),
  name: Name,
  goal: z
    .string()
    .nullable()
    .describe(
      `What it was asked for, cut at ${GOAL_CHARS} characters: its prompt, its issue's title, or else the first task or agent that a client added.`,
    ),
  dismissedAt: Time.nullable().describe('When a person dismissed it. Null again once something new needs a person.'),
  status: TeamStatus,
  reason: z.string().nullable(),
  repo: z.string().nullable(),
  baseRef: z.string().nullable(),
  base: z.string(),
  branch: z.string(),
  head: z.string(),
  verified: z.boolean().describe('Whether `verify` has passed on `head`.'),
  baseCheck: z
    .enum(['pending', ...CheckOutcome.options])
    .nullable()
    .describe('How the checks went on the commit that the team started from. Null with no `verify`.'),
  baseCheckId: z.string().nullable(),
  baseCheckReason: z.string().nullable(),
  published: z.boolean().describe('Whether `head` is on the branch in `repo`.'),
  pushed: z.boolean().describe('Whether `head` has been pushed to the remote.'),
  issue: z.int().nullable().describe('The issue that its goal came from.'),
  pullRequest: TeamPullRequest.nullable().describe('Null until one is open.'),
  pullRequestOptions: PullRequestOptions.nullable().describe('The setting `pullRequest`. Null when that is off.'),
  forgeError: z.string().nullable().describe('Why the latest look at its issue or pull request failed.'),
  envNames: z.array(z.string()),
  setupEnvNames: z.array(z.string()),
  mcpServerNames: z.array(z.string()),
  warnings: z.array(TeamWarning),
  result: z.string().nullable(),
  structuredOutput: z.unknown(),
  turns: z.int(),
  usage: Usage,
  costUsd: z.number(),
  apiMs: z.number(),
  modelUsage: z.record(z.string(), z.object({ usage: Usage, costUsd: z.number() })),
  lastSeq: z.int(),
  createdBy: Person.nullable().describe('The person whose team it is. Null when the admin made it.'),
  origin: TeamOrigin.nullable().describe('The schedule or trigger that made it. Null when a request did.'),
  createdAt: Time,
  updatedAt: Time,
});
export type Team = z.infer<typeof Team>;
