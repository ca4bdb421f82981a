// The API names a request's fields, and a person at the command line knows them as flags.
import type { Command } from 'commander';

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
  verifyTimeoutMs: '--verify-timeout',
  setupEnv: '--setup-env-file',
  deadline: '--timeout',
  allowedTools: '--allowedTools',
  disallowedTools: '--disallowedTools',
};

export const flagOf = (field: string): string => FLAGS[field] ?? `--${field.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

/** A refusal names each field before a colon, such as `team.allowedHosts.2: `, and may list several. */
const FIELD_PATH = /(?<=^|; )(?:team\.|limits\.)?(\w+)(?:\.\d+)?(?=: )/g;

/** A field keeps its name unless its flag was typed: the value may have come from `.muster.json`. */
export function withFlagNames(refusal: string, command: Command): string {
  const typed = command.options.filter((option) => command.getOptionValueSource(option.attributeName()) === 'cli');
  return refusal.replace(FIELD_PATH, (path, field: string) => {
    const option = typed.find((option) => option.long === flagOf(field) || option.attributeName() === field);
    return option?.long ?? path;
  });
}
