import type { Strikes } from '../../schema/agents/guards.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

export function setStrikes(tx: TeamTx, agent: AgentRow, strikes: Strikes): void {
  tx.updateAgent(agent, { strikes: { ...agent.strikes, ...strikes } });
}

/** Adds one to a guard's counter, and returns the new count. */
export function addStrike(tx: TeamTx, agent: AgentRow, guard: 'landings' | 'outputs' | 'faults'): number {
  const count = (agent.strikes[guard] ?? 0) + 1;
  setStrikes(tx, agent, { [guard]: count });
  return count;
}

/** The agent has got through a call with its worker alive. */
export function clearCrashRecord(tx: TeamTx, agent: AgentRow): void {
  if (agent.strikes.workerDeaths || agent.strikes.faults) setStrikes(tx, agent, { workerDeaths: 0, faults: 0 });
}
