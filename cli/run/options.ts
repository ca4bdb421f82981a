import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { InvalidArgumentError, Option } from 'commander';
import type { z } from 'zod';
import { describeError } from '../../schema/basics/errors.ts';
import { PermissionMode } from '../../schema/basics/fields.ts';
import { listSome } from '../../schema/basics/text.ts';
import { parseSettingsText } from '../../schema/basics/text-file.ts';
import { LEAD_TYPE, REVIEW_TYPE } from '../../schema/project/agent-types.ts';
import { parseToolRule } from '../../schema/project/tool-rule.ts';
import { PERSON } from '../../schema/teams/review.ts';
import { CreateTeam, TeamSettings, UpdateTeam } from '../../schema/teams/team.ts';
import type { Environment } from '../../workspace/process/program.ts';
import { parseLooseJson } from '../../workspace/project/formats/loose-json.ts';
import { Command } from '../command.ts';
import type { WantedTypes } from '../connection/runnable.ts';
import { parseCount } from '../terminal/input.ts';
import { UsageError } from '../usage-error.ts';
import { parseEnvFile } from './env-file.ts';
import { parseMcpConfigFile } from './mcp-config.ts';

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
    .addOption(forNewTeam('--issue <number or URL>', 'take the goal from this issue, and report there'))
    .option('--timeout <duration>', 'stop the team after this long, such as 90s, 30m or 8h', parseDuration)
    .option('--resume <team>', 'go on with a team; GOAL, if given, is a follow-up for its lead')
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

function parseDuration(text: string): number {
  const [, amount, unit = 's'] = /^(\d+(?:\.\d+)?)(ms|s|m|h)?$/.exec(text) ?? [];
  const ms = Number(amount) * ({ ms: 1, s: 1_000, m: 60_000, h: 3_600_000 }[unit] ?? 0);
  if (!(ms >= 1 && ms < 2 ** 31))
    throw new InvalidArgumentError('Give a duration such as 90s, 30m or 8h, of at most 24 days.');
  return Math.round(ms);
}

function parseVerifyTimeout(text: string): number {
  const ms = parseDuration(text);
  if (!TeamSettings.shape.verifyTimeoutMs.safeParse(ms).success) throw new InvalidArgumentError('Give at most 24h.');
  return ms;
}

function addVariable(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Give NAME=VALUE, such as NODE_ENV=test.');
  return { ...earlier, [name]: value };
}

export function parseAmount(text: string): number {
  if (!/^(\d+\.?\d*|\.\d+)$/.test(text))
    throw new InvalidArgumentError('Give an amount in dollars, such as 5 or 0.50.');
  return Number(text);
}

/** At commas, except for those inside braces or after a backslash. */
function splitGlobs(list: string): string[] {
  const globs = [''];
  let depth = 0;
  for (const piece of list.match(/\\?./gs) ?? []) {
    if (piece === '{') depth += 1;
    if (piece === '}' && depth > 0) depth -= 1;
    if (piece === ',' && depth === 0) globs.push('');
    else globs[globs.length - 1] += piece;
  }
  return globs.map((glob) => glob.trim());
}

/** Rules are separated by commas or spaces, except inside a rule's parentheses. */
function splitRules(flag: string, lists: string[] | undefined): string[] | undefined {
  const rules = lists?.flatMap((list) => list.match(/(?:\((?:[^()]|\([^()]*\))*\)|[^\s,])+/g) ?? []);
  const malformed = rules?.find((rule) => /[()]/.test(rule) && !parseToolRule(rule));
  if (malformed)
    throw new UsageError(
      `${flag}: the rule with "${malformed}" is malformed. A rule is Tool or Tool(pattern), in quotes, such as "Bash(npm test:*)".`,
    );
  // The flag takes every argument after it, so a goal that follows would silently become a list of rules.
  const stray = rules?.find((rule) => !/^([A-Z]|mcp__)/.test(rule));
  if (stray === undefined) return rules;
  throw new UsageError(
    `${flag}: "${stray}" is not the name of a tool, such as Bash. If it is part of the goal, put the goal first.`,
  );
}

function reading<T>(flag: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UsageError(`${flag}: ${describeError(error)}`);
  }
}

function readFlagFile<T>(flag: string, path: string | undefined, parse: (text: string) => T): T | undefined {
  return path === undefined ? undefined : reading(flag, () => parseSettingsText(readFileSync(path), parse));
}

/** For a flag that takes the JSON itself, or the path of a file that holds it. */
function readFlagJson<T>(flag: string, given: string | undefined, parse: (text: string) => T): T | undefined {
  return given?.includes('{') && !existsSync(given)
    ? reading(flag, () => parse(given))
    : readFlagFile(flag, given, parse);
}

const addGlobs = (globs: string, earlier: string[] = []): string[] => [...earlier, ...splitGlobs(globs)];

const FLAGS: Record<string, string> = {
  prompt: 'The goal',
  vars: '--var',
  env: '--env-file',
  mcpServers: '--mcp-config',
  allowedHosts: '--allow-host',
  protectedPaths: '--protect',
  setupInputs: '--setup-input',
  leadType: '--agent',
  pullRequest: '--pr',
  outputSchema: '--json-schema',
  allowedTools: '--allowedTools',
  disallowedTools: '--disallowedTools',
};

const flagOf = (field: string): string => FLAGS[field] ?? `--${field.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

function check<T>(schema: z.ZodType<T>, fields: object): T {
  const { data, error } = schema.safeParse(
    Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)),
  );
  if (!error) return data;
  const problems = error.issues.map(({ path: [field], message }) => `${flagOf(String(field))}: ${message}`);
  throw new UsageError(listSome(problems, 5));
}

/** The settings that the options name, and no others. */
export function settingsOf(options: Partial<RunOptions>, env: Environment): UpdateTeam {
  const { verify, verifyOn, setup, model, push, trustRepo, maxTurns, envFile, dangerouslySkipPermissions } = options;
  if (dangerouslySkipPermissions && process.getuid?.() === 0 && env.IS_SANDBOX !== '1') {
    throw new UsageError(
      '--dangerously-skip-permissions is refused as root. In a throwaway container, set IS_SANDBOX=1.',
    );
  }
  return check(UpdateTeam, {
    ...{ verify, verifyOn, setup, model, push, trustRepo, maxTurns },
    appendSystemPrompt:
      options.appendSystemPrompt ??
      readFlagFile('--append-system-prompt-file', options.appendSystemPromptFile, (text) => text),
    outputStyle: options.outputStyle,
    pullRequest: options.pr,
    vars: options.var,
    env: readFlagFile('--env-file', envFile, parseEnvFile),
    setupEnv: readFlagFile('--setup-env-file', options.setupEnvFile, parseEnvFile),
    verifyTimeoutMs: options.verifyTimeout,
    onRedBase: options.onRedBase,
    protectedPaths: options.protect,
    review: options.review,
    setupInputs: options.setupInput,
    maxBudgetUsd: options.maxBudgetUsd,
    mcpServers: readFlagJson('--mcp-config', options.mcpConfig, parseMcpConfigFile),
    allowedHosts: options.allowHost,
    allowedTools: splitRules('--allowedTools', options.allowedTools),
    disallowedTools: splitRules('--disallowedTools', options.disallowedTools),
    permissionMode: dangerouslySkipPermissions ? 'bypassPermissions' : options.permissionMode,
  });
}

/** A team that is resumed has its lead already. */
export const typesWantedBy = ({ resume, agent = LEAD_TYPE.name, review = PERSON }: RunOptions): WantedTypes => ({
  ...(resume === undefined && { '--agent': agent }),
  ...(review !== PERSON && { '--review': review }),
});

/** Counted from now, so ask only when the request is about to go. */
export const deadlineOf = ({ timeout }: RunOptions): Pick<UpdateTeam, 'deadline'> =>
  timeout === undefined ? {} : { deadline: new Date(Date.now() + timeout).toISOString() };

export function newTeamOf(goal: string, options: RunOptions, env: Environment): CreateTeam {
  const { repo = '.', baseRef, includeDirty, issue, jsonSchema } = options;
  const name =
    options.name ?? nameFor(issue === undefined ? goal : `issue ${/(\d+)\/?([?#]\D.*)?$/.exec(issue)?.[1] ?? ''}`);
  // An unset shell variable must not turn into the current directory.
  if (repo === '') throw new UsageError('--repo: must not be blank');
  return check(CreateTeam, {
    ...settingsOf(options, env),
    ...{ name, baseRef, includeDirty, issue, prompt: goal.trim() ? goal : undefined, leadType: options.agent },
    repo: repo.includes(':') && !existsSync(repo) ? repo : resolve(repo),
    outputSchema: jsonSchema && (readFlagJson('--json-schema', jsonSchema, parseLooseJson) ?? null),
  });
}

function nameFor(goal: string): string {
  const words = goal
    .slice(0, 200)
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['team'];
  return `${words.slice(0, 4).join('-').slice(0, 40)}-${randomBytes(2).toString('hex')}`;
}
