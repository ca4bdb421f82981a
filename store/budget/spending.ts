import { addSpending, NO_SPENDING, promptTokensOf, type Spending, usageAndCost } from '../../schema/basics/usage.ts';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import { recordSpan } from '../runs/rows.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

/** What is neither spent nor reserved, in nanodollars. */
export function freeBudget({ settings, spending, reserved }: TeamRow): number {
  if (settings.maxBudgetUsd === null) return Number.POSITIVE_INFINITY;
  const spent = Object.values(spending).reduce((sum, { nanoUsd }) => sum + nanoUsd, 0);
  return Math.round(settings.maxBudgetUsd * 1e9) - spent - reserved;
}

export function reserve(tx: TeamTx, agent: AgentRow, model: string, nanoUsd: number): void {
  tx.updateAgent(agent, { reservation: { model, nanoUsd } });
  tx.updateTeam({ reserved: tx.team.reserved + nanoUsd });
}

/** Replaces the call's reservation with what it cost. Replies that are thrown away are paid for too. */
export function recordSpending(tx: TeamTx, agent: AgentRow, model: string, spent: Spending): void {
  const { spending } = tx.team;
  const earlier = Object.hasOwn(spending, model) ? spending[model] : undefined;
  tx.updateAgent(agent, { spending: addSpending(agent.spending, spent) });
  tx.updateTeam({ spending: { ...spending, [model]: addSpending(earlier ?? NO_SPENDING, spent) } });
  recordSpan(tx, 'model', spent.apiMs);
  if (!agent.reservation) return;
  tx.updateTeam({ reserved: tx.team.reserved - agent.reservation.nanoUsd });
  tx.updateAgent(agent, { reservation: null });
}

/** For recorded spending that no `agent.turn` tells of, so that a team's events add up to its cost. */
export function reportSpending(tx: TeamTx, agent: AgentRow, model: string, spent: Spending): void {
  if (spent.nanoUsd + promptTokensOf(spent) + spent.outputTokens > 0)
    tx.emit('agent.spent', { model, ...usageAndCost(spent) }, agent.name);
}

/** No one will learn what the call cost, so it counts at its worst. */
export function forfeitReservation(tx: TeamTx, agent: AgentRow): void {
  const { reservation } = agent;
  if (!reservation) return;
  const spent = { ...NO_SPENDING, nanoUsd: reservation.nanoUsd };
  recordSpending(tx, agent, reservation.model, spent);
  reportSpending(tx, agent, reservation.model, spent);
}
