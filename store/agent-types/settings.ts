import { roleOf } from '../../schema/agents/roles.ts';
import type { PermissionMode } from '../../schema/basics/fields.ts';
import type { AgentDefinition } from '../../schema/project/agent-types.ts';
import { isMcpName } from '../../schema/project/mcp-server.ts';
import { isStricter } from '../../schema/project/permission-mode.ts';
import { NO_RESTRICTIONS, type Restrictions } from '../../schema/project/tool-rule.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import type { TeamSettings } from '../../schema/teams/team-settings.ts';

type Type = Partial<AgentDefinition>;
type Asked = Pick<AgentRow, 'role'> & Partial<Pick<AgentRow, 'model' | 'maxTurns' | 'permissionMode'>>;

/** What a type's file makes of a new agent. It fills in what was not asked for, and never adds to the agent's rights. */
export function settingsOfType(
  type: Type,
  asked: Asked,
  team: TeamSettings,
  creator: AgentRow | undefined,
): Pick<AgentRow, 'restrictions'> & Partial<AgentRow> {
  // A team's model is chosen for its lead above all.
  const model = roleOf(asked).leads && team.model ? null : type.model;
  const maxTurns = type.maxTurns && Math.min(type.maxTurns, team.maxTurns ?? type.maxTurns);
  const mcpTools = creator?.readOnly || roleOf(asked).reviews ? [] : type.only?.filter(isMcpName);
  return {
    fileId: type.fileId,
    ...(type.source === 'acp' && { driver: 'acp' }),
    effort: type.effort,
    model: asked.model === undefined ? model : asked.model,
    maxTurns: asked.maxTurns ?? maxTurns,
    restrictions: { ...narrow(creator?.restrictions ?? NO_RESTRICTIONS, type), mcpTools },
    ...narrowMode(type, asked.permissionMode ?? team.permissionMode),
  };
}

function narrow(inherited: Restrictions, { deny = [], only = [] }: Type): Restrictions {
  return {
    deny: [...new Set([...inherited.deny, ...deny])],
    only: only.length > 0 ? [...inherited.only, only] : inherited.only,
  };
}

function narrowMode({ permissionMode = 'bypassPermissions' }: Type, otherwise: PermissionMode): Partial<AgentRow> {
  const applies = isStricter(permissionMode, otherwise);
  const [strict, lax] = applies ? [permissionMode, otherwise] : [otherwise, permissionMode];
  // An approved plan leads to acceptEdits, which must not be a way around the other of the two modes.
  const isCapped = strict === 'plan' && lax !== 'plan' && isStricter(lax, 'acceptEdits');
  return { ...(applies && { permissionMode }), modeBeforePlan: isCapped ? lax : null };
}
