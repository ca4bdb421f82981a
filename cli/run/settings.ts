// Turns the flags of `run` into the bodies that make or change a team.
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { z } from 'zod';
import { describeError } from '../../schema/basics/errors.ts';
import { listSome } from '../../schema/basics/text.ts';
import { parseSettingsText } from '../../schema/basics/text-file.ts';
import { parseToolRule } from '../../schema/project/tool-rule.ts';
import { nameFromGoal } from '../../schema/teams/team-name.ts';
import { CreateTeam, UpdateTeam } from '../../schema/teams/team-settings.ts';
import type { Environment } from '../../workspace/process/program.ts';
import { parseLooseJson } from '../../workspace/project/formats/loose-json.ts';
import { flagOf } from '../flag-names.ts';
import { UsageError } from '../usage-error.ts';
import { parseEnvFile } from './env-file.ts';
import { parseMcpConfigFile } from './mcp-config.ts';
import type { RunOptions } from './options.ts';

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
    pullRequest: options.prBase === undefined ? options.pr : { base: options.prBase },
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

/** Counted from now, so ask only when the request is about to go. */
export const deadlineOf = ({ timeout }: Partial<RunOptions>): Pick<UpdateTeam, 'deadline'> =>
  timeout === undefined ? {} : { deadline: new Date(Date.now() + timeout).toISOString() };

export function repoOf(given: string): string {
  // An unset shell variable must not turn into the current directory.
  if (given === '') throw new UsageError('--repo: must not be blank');
  return given.includes(':') && !existsSync(given) ? given : resolve(given);
}

export function newTeamOf(goal: string, options: RunOptions, env: Environment): CreateTeam {
  const { repo = '.', baseRef, includeDirty, issue, jsonSchema } = options;
  const name = options.name ?? nameFromGoal(goal, issue);
  return check(CreateTeam, {
    ...settingsOf(options, env),
    ...{ name, baseRef, includeDirty, issue, prompt: goal.trim() ? goal : undefined, leadType: options.agent },
    repo: repoOf(repo),
    outputSchema: jsonSchema && (readFlagJson('--json-schema', jsonSchema, parseLooseJson) ?? null),
  });
}
