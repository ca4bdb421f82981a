// What a team is made from, and what can be changed later.
import { z } from 'zod';
import { invalid } from '../basics/errors.ts';
import {
  Count,
  Environment,
  Name,
  PermissionMode,
  RequiredArgument,
  RequiredLine,
  RequiredText,
  Text,
} from '../basics/fields.ts';
import { OutputSchema } from '../basics/output-schema.ts';
import { AllowedHost } from '../project/allowed-host.ts';
import { McpServers } from '../project/mcp-server.ts';
import { PROJECT_FILE_LIMITS } from '../project/project-files.ts';
import { ToolRules } from '../project/tool-rule.ts';
import { IssueReference, PullRequestSetting } from './pull-request.ts';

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
