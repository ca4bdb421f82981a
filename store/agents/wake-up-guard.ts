import { LIMITS } from '../../schema/basics/limits.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

// The guard against agents that only keep each other talking. Its counts start again whenever the team makes progress.

function countsOf({ team }: TeamTx, { strikes }: AgentRow): { wakeUps: number; exchanges: number } {
  const { wakeUps = 0, exchanges = 0 } = strikes.progress === team.progress ? strikes : {};
  return { wakeUps, exchanges };
}

function count(tx: TeamTx, agent: AgentRow, what: 'wakeUps' | 'exchanges'): void {
  const counts = countsOf(tx, agent);
  counts[what] += 1;
  tx.updateAgent(agent, { strikes: { ...agent.strikes, ...counts, progress: tx.team.progress } });
}

/** Agents that answer each other within one turn never need waking, so rounds of sending and getting mail count too. */
export function hasTalkedEnough(tx: TeamTx, agent: AgentRow): boolean {
  return countsOf(tx, agent).exchanges >= LIMITS.fruitlessWakeUps;
}

/** Whether an agent that has ended its turn may begin another. If not, it is held until the team makes progress. */
export function grantWakeUp(tx: TeamTx, agent: AgentRow): boolean {
  const held = countsOf(tx, agent).wakeUps >= LIMITS.fruitlessWakeUps || hasTalkedEnough(tx, agent);
  tx.updateAgent(agent, { held });
  tx.stale.status = true;
  if (held) {
    tx.updateTeam({ mayHoldAgents: true });
    return false;
  }
  // One that only listens, like a lead who collects a dozen answers, keeps no circle going.
  if (agent.strikes.hasStirred) count(tx, agent, 'wakeUps');
  tx.updateAgent(agent, { strikes: { ...agent.strikes, hasStirred: false } });
  return true;
}

/** Its next wake-up may be of its own or its parent's making, and so counts. */
export function noteStirring(tx: TeamTx, agent: AgentRow): void {
  if (!agent.strikes.hasStirred) tx.updateAgent(agent, { strikes: { ...agent.strikes, hasStirred: true } });
}

export function noteMailSent(tx: TeamTx, agent: AgentRow): void {
  noteStirring(tx, agent);
  if (!agent.strikes.hasWritten) tx.updateAgent(agent, { strikes: { ...agent.strikes, hasWritten: true } });
}

export function noteMailRead(tx: TeamTx, agent: AgentRow): void {
  if (agent.strikes.hasWritten) count(tx, agent, 'exchanges');
  tx.updateAgent(agent, { held: false, strikes: { ...agent.strikes, hasWritten: false } });
}
