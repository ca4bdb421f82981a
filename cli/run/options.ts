import { Option } from 'commander';
import { PermissionMode } from '../../schema/basics/fields.ts';
import { LEAD_TYPE, REVIEW_TYPE } from '../../schema/project/agent-types.ts';
import { PERSON } from '../../schema/teams/review.ts';
import { TeamSettings } from '../../schema/teams/team-settings.ts';
import { Command } from '../command.ts';
import type { WantedTypes } from '../connection/runnable.ts';
import { parseCount } from '../terminal/input.ts';
import { addGlobs, addVariable, parseAmount, parseDuration, parseVerifyTimeout } from './flag-values.ts';

export type OutputFormat = 'text' | 'json' | 'stream-json';

export interface RunOptions {
  repo?: string;
  baseRef?: string;
  includeDirty?: boolean;
  name?: string;
  verify?: string;
  verifyOn?: string;
  verifyTimeout?: number;
  onRedBase?: string;
  protect?: string[];
  review?: string;
  setup?: string;
  setupInput?: string[];
  var?: Record<string, string>;
  envFile?: string;
  setupEnvFile?: string;
  mcpConfig?: string;
  allowHost?: string[];
  model?: string;
  appendSystemPrompt?: string;
  appendSystemPromptFile?: string;
  outputStyle?: string;
  agent?: string;
  push?: boolean;
  pr?: boolean;
  prBase?: string;
  issue?: string;
  trustRepo?: boolean;
  timeout?: number;
  resume?: string;
  detach?: boolean;
  print?: boolean;
  verbose?: boolean;
  outputFormat: OutputFormat;
  jsonSchema?: string;
  maxTurns?: number;
  maxBudgetUsd?: number;
  allowedTools?: string[];
  disallowedTools?: string[];
  permissionMode?: PermissionMode;
  dangerouslySkipPermissions?: boolean;
}

export function addRunOptions(command: Command): Command {
  const forNewTeam = (flags: string, description: string): Option => new Option(flags, description).conflicts('resume');
  return command
    .addOption(forNewTeam('--repo <path or URL>', 'the repository (default: the current directory)'))
    .addOption(forNewTeam('--base-ref <ref>', 'where to start from (default: HEAD)'))
    .addOption(forNewTeam('--include-dirty', 'take uncommitted changes along'))
    .addOption(forNewTeam('--name <name>', 'the team; its branch is muster/NAME (default: made from the goal)'))
    .option('--verify <command>', 'what must pass before work lands, such as "npm test"')
    .addOption(new Option('--verify-on <when>', 'before every landing, or once at the end').choices(['task', 'end']))
    .option('--verify-timeout <duration>', 'how long verify may take, such as 20m (default: 10m)', parseVerifyTimeout)
    .addOption(
      new Option(
        '--on-red-base <what>',
        'when verify fails before any work: land it unverified, or stop (default: ask in a terminal, else land)',
      ).choices(TeamSettings.shape.onRedBase.options),
    )
    .option(
      '--protect <glob>',
      'paths whose changes wait for a person before they land; repeat it, or use commas',
      addGlobs,
    )
    .addOption(
      new Option(
        '--review [type]',
        'have each change reviewed before it lands, by an agent type or by "person"',
      ).preset(REVIEW_TYPE),
    )
    .option('--setup <command>', 'what prepares a new worktree, such as "npm ci"')
    .option(
      '--setup-input <glob>',
      'the files on which the result of setup depends (default: the usual manifests and lock files)',
      addGlobs,
    )
    .option('--var <NAME=VALUE>', "a plain variable for the team's commands; repeat it for more", addVariable)
    .option('--env-file <file>', "secret variables for the team's commands")
    .option('--setup-env-file <file>', "secret variables that only setup sees, such as a registry's token")
    .option(
      '--allow-host <host>',
      'what sandboxed commands may reach: host, *.host, host:port or *; repeat it, or use commas',
      (hosts: string, earlier: string[] = []) => [...earlier, ...hosts.split(',').map((host) => host.trim())],
    )
    .option('--mcp-config <file>', 'MCP servers for the team: a file like .mcp.json, or its JSON')
    .option('--model <model>', 'a model id, or opus, sonnet or haiku')
    .option('--append-system-prompt <text>', 'instructions for every agent of the team')
    .addOption(
      new Option('--append-system-prompt-file <file>', 'the same, from a file').conflicts('appendSystemPrompt'),
    )
    .option('--output-style <name>', 'how the lead answers: Explanatory, Learning, or one in .claude/output-styles')
    .option(
      '--trust-repo',
      "use the repository's own .muster.json, allow rules, mode, variables, hooks and MCP servers",
    )
    .addOption(
      forNewTeam(
        '--agent <type>',
        "the lead's type: one in .claude/agents, or another vendor's agent such as acp:claude",
      ),
    )
    .option('--push', 'also push the branch to the remote')
    .option('--pr', 'push the branch, and open a pull request for it')
    .option('--pr-base <branch>', 'the branch that the pull request is to be merged into; implies --pr')
    .addOption(forNewTeam('--issue <number or URL>', 'take the goal from this issue, and report there'))
    .option('--timeout <duration>', 'stop the team after this long, such as 90s, 30m or 8h', parseDuration)
    .option('--resume <team>', 'go on with a team; GOAL, if given, is mail for its lead, or without one a new task')
    .option('--detach', "leave a daemon running the team, and print the team's name")
    .option('-p, --print', 'print only the result; makes dontAsk the default mode')
    .option('--verbose', 'show tool results and mail in the progress too')
    .addOption(
      new Option('--output-format <format>', 'the form of the result')
        .choices(['text', 'json', 'stream-json'])
        .default('text'),
    )
    .addOption(forNewTeam('--json-schema <schema>', "a JSON Schema for the lead's answer, or a file that holds one"))
    .option('--max-turns <count>', 'the most model turns that one agent may take', parseCount)
    .option('--max-budget-usd <amount>', 'the most that the whole team may spend, in US dollars', parseAmount)
    .option('--allowedTools, --allowed-tools <rules...>', 'what needs no approval, such as Bash or "Bash(npm test:*)"')
    .option('--disallowedTools, --disallowed-tools <rules...>', 'what is always refused')
    .addOption(new Option('--permission-mode <mode>', '(default: acceptEdits)').choices(PermissionMode.options))
    .addOption(
      new Option('--dangerously-skip-permissions', 'the same as the mode bypassPermissions').conflicts(
        'permissionMode',
      ),
    );
}

/** For another command that takes some of the same flags. */
export function runOptionsNamed(names: (keyof RunOptions)[]): Option[] {
  return addRunOptions(new Command()).options.filter((option) => names.some((name) => name === option.attributeName()));
}

/** The flags that change a setting, for a team that exists as for a new one. */
export const SETTING_FLAGS: (keyof RunOptions)[] = [
  ...(['verify', 'verifyOn', 'verifyTimeout', 'onRedBase', 'protect', 'review', 'setup', 'setupInput'] as const),
  ...(['var', 'envFile', 'setupEnvFile', 'allowHost', 'mcpConfig', 'model', 'trustRepo', 'outputStyle'] as const),
  ...(['appendSystemPrompt', 'appendSystemPromptFile', 'maxTurns', 'maxBudgetUsd'] as const),
  ...(['allowedTools', 'disallowedTools', 'permissionMode'] as const),
];

/** A team that is resumed has its lead already. */
export const typesWantedBy = ({ resume, agent = LEAD_TYPE.name, review = PERSON }: RunOptions): WantedTypes => ({
  ...(resume === undefined && { '--agent': agent }),
  ...(review !== PERSON && { '--review': review }),
});
