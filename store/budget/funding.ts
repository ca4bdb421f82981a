import { eq } from 'drizzle-orm';
import { type AgentRow, agents, type TeamRow } from '../../schema/tables/index.ts';
import { selectAgents } from '../agents/rows.ts';
import { enqueue, park } from '../agents/transitions.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { freeBudget, reserve } from './spending.ts';

/** The worst that a call can cost. */
export interface Quote {
  model: string;
  promptNanoUsd: number;
  nanoUsdPerOutputToken: number;
  maxTokens: number;
  /** With less room for its output, the call is not worth making. */
  leastTokens: number;
}

/**
 * Reserves a call's worst case, and returns the output limit that it pays for. When too little is left, the agent
 * waits for other calls to settle, then makes do with a lower limit, and only then waits for more budget.
 * Null when it has parked.
 */
export function fundCall(tx: TeamTx, agent: AgentRow, quote: Quote): number | null {
  const { model, promptNanoUsd, nanoUsdPerOutputToken, maxTokens, leastTokens } = quote;
  const costOf = (tokens: number): number => promptNanoUsd + tokens * nanoUsdPerOutputToken;
  const wants = { full: costOf(maxTokens), least: costOf(Math.min(leastTokens, maxTokens)) };
  const free = freeBudget(tx.team);
  if (free < neededOf(wants, tx.team.reserved)) {
    tx.updateAgent(agent, { wants });
    park(tx, agent, { on: 'budget', for: `$${(Math.ceil(wants.least / 1e7) / 100).toFixed(2)} of free budget` });
    return null;
  }
  const tokens = free >= wants.full ? maxTokens : Math.floor((free - promptNanoUsd) / nanoUsdPerOutputToken);
  reserve(tx, agent, model, costOf(tokens));
  return tokens;
}

/** For a call whose cost cannot be bounded: it may begin while anything is left. False when the agent has parked. */
export function fundOpenEnded(tx: TeamTx, agent: AgentRow): boolean {
  if (freeBudget(tx.team) > 0) return true;
  tx.updateAgent(agent, { wants: { full: 1, least: 1 } });
  park(tx, agent, { on: 'budget', for: 'any free budget' });
  return false;
}

/** The whole call could not be paid for even if all calls under way turned out to be free. */
export function exceedsUnspent(team: TeamRow, { promptNanoUsd, nanoUsdPerOutputToken, maxTokens }: Quote): boolean {
  return promptNanoUsd + maxTokens * nanoUsdPerOutputToken > freeBudget(team) + team.reserved;
}

const neededOf = (wants: AgentRow['wants'], reservedByOthers: number): number =>
  (reservedByOthers > 0 ? wants?.full : wants?.least) ?? 0;

/** Wakes as many of those who wait for budget as it can now pay for, and says how many it leaves waiting. */
export async function wakeFundable(tx: TeamTx): Promise<{ woken: number; waiting: number }> {
  const waiters = await selectAgents(tx, eq(agents.waitingOn, 'budget'));
  const free = freeBudget(tx.team);
  let promised = 0;
  let woken = 0;
  for (const agent of waiters) {
    if (free - promised < neededOf(agent.wants, tx.team.reserved + promised)) continue;
    promised += agent.wants?.full ?? 0;
    woken += 1;
    enqueue(tx, agent);
  }
  return { woken, waiting: waiters.length - woken };
}
