import type { TeamRow } from '../../schema/tables/index.ts';

/** `command` is whatever else runs for a team: `verify`, an agent's command, a hook or an MCP server. */
export type Purpose = 'setup' | 'command';

/** The team's own variables. The worktree adds the machine's when it starts the command. */
export function variablesFor(team: TeamRow, _purpose: Purpose): Record<string, string> {
  return team.env;
}
