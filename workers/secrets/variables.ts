import type { TeamRow } from '../../schema/tables/index.ts';

/** `command` is whatever else runs for a team: `verify`, an agent's command, a hook or an MCP server. */
export type Purpose = 'setup' | 'command';

/** The team's own variables. The worktree adds the machine's when it starts the command. */
export function variablesFor(team: TeamRow, purpose: Purpose): Record<string, string> {
  return { ...team.settings.vars, ...team.env, ...(purpose === 'setup' && team.setupEnv) };
}
