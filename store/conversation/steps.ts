import { and, desc, eq, isNotNull, lte } from 'drizzle-orm';
import { driverOf } from '../../schema/agents/drivers.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import { promptTokensOf, type Spending, type Usage, usageAndCost } from '../../schema/basics/usage.ts';
import type { LastStep, MissCause, RequestSettings } from '../../schema/models/context.ts';
import { type AgentRow, type StepRow, steps } from '../../schema/tables/index.ts';
import { findRow } from '../database/queries.ts';
import type { Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

const LIFETIME_MS = { '5m': 300_000, mixed: 300_000, '1h': 3_600_000, never: 0 };
const LISTED_MISSES = 20;

export interface AnsweredRequest {
  settings: RequestSettings;
  bytes: number;
  window: number;
  endpoint: string;
  spent: Spending;
}

/** Must come before the reply is appended. */
export function recordStep(tx: TeamTx, agent: AgentRow, request: AnsweredRequest): void {
  const { settings, bytes, window, endpoint, spent } = request;
  const { usage } = usageAndCost(spent);
  // An entry's clock starts with the request, not with the reply.
  const startedAt = tx.now.getTime() - spent.apiMs;
  const miss = missOf(agent, usage, startedAt);
  const { id: agentId, preamble, contextStart, turnIndex: lastTurn } = agent;
  tx.insertLast(steps, {
    agentId,
    step: agent.turns + 1,
    preamble: preamble ?? '',
    contextStart,
    lastTurn,
    settings,
    usage,
    miss,
  });
  const lastStep: LastStep = {
    tokens: promptTokensOf(usage),
    bytes,
    window,
    endpoint,
    preamble,
    cachedUntil: startedAt + LIFETIME_MS[settings.cacheFor],
    hasLostCache: miss === 'expired' || agent.lastStep?.hasLostCache === true,
  };
  tx.updateAgent(agent, { lastStep });
}

/** For an agent whose requests Muster never sees, and which reports how full its window is. */
export function recordContextSize(tx: TeamTx, agent: AgentRow, size: Pick<LastStep, 'tokens' | 'window'>): void {
  const { preamble } = agent;
  tx.updateAgent(agent, { lastStep: { ...size, bytes: 0, preamble, cachedUntil: 0, hasLostCache: false } });
}

function missOf({ lastStep, contextStart, preamble }: AgentRow, usage: Usage, startedAt: number): MissCause | null {
  const read = usage.cacheReadInputTokens;
  if (read + usage.cacheCreationInputTokens === 0) return 'uncached';
  if (!lastStep && contextStart > 0) return 'restarted';
  if (!lastStep) return read === 0 ? 'cold' : null;
  // The few tokens after the last marker are never cached.
  if (read >= lastStep.tokens * 0.9) return null;
  if (startedAt > lastStep.cachedUntil) return 'expired';
  return preamble === lastStep.preamble ? 'evicted' : 'tools-loaded';
}

export async function readStep(db: Reader, agent: AgentRow, step: number): Promise<StepRow> {
  if (driverOf(agent).bringsModel)
    throw new MusterError('not_found', `${agent.name} is ${agent.type}, whose requests Muster does not see.`);
  const row = await findRow(db, steps, eq(steps.agentId, agent.id), eq(steps.step, step));
  if (!row) throw new MusterError('not_found', `${agent.name} has no step ${step}. It has taken ${agent.turns}.`);
  return row;
}

/** Oldest first. */
export async function latestMisses(db: Reader, agent: AgentRow, upToStep: number): Promise<StepRow[]> {
  const misses = await db
    .select()
    .from(steps)
    .where(and(eq(steps.agentId, agent.id), lte(steps.step, upToStep), isNotNull(steps.miss)))
    .orderBy(desc(steps.step))
    .limit(LISTED_MISSES);
  return misses.reverse();
}
