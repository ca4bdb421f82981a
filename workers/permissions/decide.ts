import type { PermissionMode } from '../../schema/fields.ts';
import type { TeamSettings } from '../../schema/team.ts';
import { parseToolRule } from '../../schema/tool-rule.ts';

/** What a call would do, as far as permissions care. */
export type Access = { kind: 'read' | 'team' | 'edit' } | { kind: 'command'; command: string };

const SHELL_SYNTAX = /[;&|<>`$(){}\n\\]/;

/** Why the call is refused, or null when it may run. */
export function refusalOf(tool: string, access: Access, mode: PermissionMode, rules: TeamSettings): string | null {
  const command = access.kind === 'command' ? access.command.trim() : null;
  const denial = findRule(rules.disallowedTools, tool, (pattern) =>
    (command ?? '').split(SHELL_SYNTAX).some((part) => matches(pattern, part.trim())),
  );
  if (denial) return `The team's rule "${denial}" denies this call.`;
  if (access.kind === 'read' || access.kind === 'team') return null;
  if (mode === 'plan') return `${tool} is refused in plan mode, which is read-only.`;
  if (mode === 'bypassPermissions' || (mode === 'acceptEdits' && access.kind === 'edit')) return null;
  // A pattern vouches for one plain command, never for whatever is chained to it.
  if (
    findRule(
      rules.allowedTools,
      tool,
      (pattern) => command !== null && !SHELL_SYNTAX.test(command) && matches(pattern, command),
    )
  )
    return null;
  return `This ${tool} call is not permitted: the mode is ${mode}, and no rule in the team's allowedTools covers it.`;
}

function findRule(rules: string[], tool: string, covers: (pattern: string) => boolean): string | undefined {
  return rules.find((rule) => {
    const parsed = parseToolRule(rule);
    const isForTool = parsed?.tool === tool || (parsed?.tool === 'Edit' && tool === 'Write');
    return isForTool && (parsed.pattern === null || covers(parsed.pattern));
  });
}

/** `*` stands for anything. A final `:*` or ` *` stands for any further arguments, or none. */
function matches(pattern: string, command: string): boolean {
  const stem = pattern.replace(/[: ]\*$/, '');
  const body = stem
    .split('*')
    .map((part) => part.replace(/[^\w\s]/g, '\\$&'))
    .join('.*');
  return new RegExp(`^${body}${stem === pattern ? '' : '( .*)?'}$`).test(command);
}
