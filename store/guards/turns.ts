import type { Failure } from '../../schema/agents/agent.ts';
import { counted } from '../../schema/basics/text.ts';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import { countedTurns } from './lost-races.ts';

/** Why the agent may take no further turn, if it may not. */
export function turnLimitReached(agent: AgentRow, { settings }: TeamRow): Failure | null {
  const maxTurns = agent.maxTurns ?? settings.maxTurns;
  if (maxTurns === null || countedTurns(agent) < maxTurns) return null;
  return { code: 'max_turns', message: `It reached its limit of ${counted(maxTurns, 'turn')} (maxTurns).` };
}
