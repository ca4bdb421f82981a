import { LIMITS } from '../../schema/basics/limits.ts';
import { type AgentRow, agents } from '../../schema/tables/index.ts';
import { selectAgents } from '../agents/rows.ts';
import { wake } from '../agents/transitions.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { setStrikes } from './strikes.ts';

// The guard against agents that only keep each other talking. Its counts start again whenever the team makes progress.

function countsOf({ team }: TeamTx, { strikes }: AgentRow): { wakeUps: number; exchanges: number } {
  const { wakeUps = 0, exchanges = 0 } = strikes.progress === team.progress ? strikes : {};
  return { wakeUps, exchanges };
}

function count(tx: TeamTx, agent: AgentRow, what: 'wakeUps' | 'exchanges'): void {
  const counts = countsOf(tx, agent);
  counts[what] += 1;
  setStrikes(tx, agent, { ...counts, progress: tx.team.progress });
}

/** Agents that answer each other within one turn never need waking, so rounds of sending and getting mail count too. */
export function hasTalkedEnough(tx: TeamTx, agent: AgentRow): boolean {
  return countsOf(tx, agent).exchanges >= LIMITS.fruitlessWakeUps;
}

/** Whether an agent that has ended its turn may begin another. If not, it is held until the team makes progress. */
export function grantWakeUp(tx: TeamTx, agent: AgentRow): boolean {
  const held = countsOf(tx, agent).wakeUps >= LIMITS.fruitlessWakeUps || hasTalkedEnough(tx, agent);
  tx.updateAgent(agent, { held });
  if (held) {
    tx.updateTeam({ mayHoldAgents: true });
    return false;
  }
  // One that only listens, like a lead who collects a dozen answers, keeps no one else awake.
  if (agent.strikes.mayCauseWakeUp) count(tx, agent, 'wakeUps');
  setStrikes(tx, agent, { mayCauseWakeUp: false });
  return true;
}

/** Its next wake-up may be of its own or its parent's making, and so counts. */
export function notePossibleWakeUp(tx: TeamTx, agent: AgentRow): void {
  if (!agent.strikes.mayCauseWakeUp) setStrikes(tx, agent, { mayCauseWakeUp: true });
}

export function noteMailSent(tx: TeamTx, agent: AgentRow): void {
  notePossibleWakeUp(tx, agent);
  if (!agent.strikes.hasWritten) setStrikes(tx, agent, { hasWritten: true });
}

export function noteMailRead(tx: TeamTx, agent: AgentRow): void {
  if (agent.strikes.hasWritten) count(tx, agent, 'exchanges');
  if (agent.held) tx.updateAgent(agent, { held: false });
  setStrikes(tx, agent, { hasWritten: false });
}

/** The team has made progress, so the agents that were held get their mail. */
export async function releaseHeld(tx: TeamTx): Promise<void> {
  if (!tx.team.mayHoldAgents) return;
  const held = await selectAgents(tx, agents.held.getSQL());
  for (const agent of held) await wake(tx, agent);
  tx.updateTeam({ mayHoldAgents: held.some((agent) => agent.held) });
}
