import { LEAD, USER } from '../../schema/agents/agent.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { findAgent, getAgent } from '../../store/agents/rows.ts';
import { createAgent } from '../../store/agents/spawn.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import type { Principal } from '../access/principal.ts';
import { changeTeam } from '../http/handler.ts';
import type { ToolCall } from './tool.ts';

/**
 * The member that a caller acts as: its token's, else the external lead, which it becomes in a team that has no lead.
 * A lead that Muster runs speaks for itself, and there the caller is `user`.
 */
export async function actorIn(tx: TeamTx, { member, readOnly }: Principal): Promise<AgentRow> {
  if (member !== null) return getAgent(tx, member);
  const lead = await findAgent(tx, LEAD);
  if (!lead && !readOnly && !tx.team.ended) return createAgent(tx, { name: LEAD, external: true });
  return lead && roleOf(lead).isExternal ? lead : getAgent(tx, USER);
}

/** One idempotent transaction on the call's team, as the caller's member. */
export function act<Changed, T>(
  call: ToolCall,
  change: (tx: TeamTx, actor: AgentRow) => Promise<Changed>,
  present: (changed: Changed) => T,
): Promise<T> {
  return changeTeam(call, async (tx) => change(tx, await actorIn(tx, call.principal)), present);
}
