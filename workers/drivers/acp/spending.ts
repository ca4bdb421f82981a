import type { Usage as ReportedUsage } from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import type { Spending, Usage } from '../../../schema/basics/usage.ts';
import { unpricedModel } from '../../../schema/models/model-table.ts';
import { warn } from '../../../store/teams/warnings.ts';
import type { TeamTx } from '../../../store/transaction/team-tx.ts';
import type { LiveAgent } from '../../acp/live-agent.ts';
import type { AcpAgent } from './acp-agent.ts';

const Tokens = z.int().min(0).catch(0);
const Counts = z.object({
  ...{ inputTokens: Tokens, outputTokens: Tokens, thoughtTokens: Tokens, totalTokens: Tokens },
  ...{ cachedReadTokens: Tokens, cachedWriteTokens: Tokens },
});

export const modelNameOf = ({ program }: AcpAgent, { session }: LiveAgent): string =>
  session.model ?? program.pricedAs ?? program.type;

const pricedModelOf = (acp: AcpAgent, live: LiveAgent): string =>
  acp.worker.model.table.resolve(acp.program.pricedAs ?? modelNameOf(acp, live));

const reportsDollars = ({ session }: AcpAgent, { usd }: LiveAgent): boolean =>
  usd.reported !== null || session.reportedUsd > 0;

/** Agents differ in whether cached tokens count as input, and thoughts as output. Their total tells. */
function usageOf(reported: ReportedUsage | null | undefined): Usage {
  const counts = Counts.safeParse(reported).data ?? Counts.parse({});
  const { inputTokens, outputTokens, thoughtTokens, totalTokens, cachedReadTokens, cachedWriteTokens } = counts;
  const cached = cachedReadTokens + cachedWriteTokens;
  const beyond = totalTokens - inputTokens - outputTokens;
  const isCacheInInput = beyond !== cached && (beyond === 0 || beyond === thoughtTokens) && cached <= inputTokens;
  const areThoughtsApart = beyond === thoughtTokens + (isCacheInInput ? 0 : cached);
  return {
    inputTokens: inputTokens - (isCacheInInput ? cached : 0),
    outputTokens: outputTokens + (areThoughtsApart ? thoughtTokens : 0),
    cacheReadInputTokens: cachedReadTokens,
    cacheCreationInputTokens: cachedWriteTokens,
  };
}

/** What it has spent since the last time: the dollars that it reports, or else the price of its tokens. */
export function takeSpending(acp: AcpAgent, live: LiveAgent, reported?: ReportedUsage | null): Spending {
  const { usd, prompt } = live;
  const usage = usageOf(reported);
  const total = usd.reported ?? usd.counted;
  // A total that has fallen has started again.
  const dollars = total < usd.counted ? total : total - usd.counted;
  usd.counted = total;
  const nanoUsd = reportsDollars(acp, live)
    ? Math.round(dollars * 1e9)
    : acp.worker.model.table.costInNanoUsd(pricedModelOf(acp, live), usage);
  const apiMs = Math.round(performance.now() - prompt.thinkingSince);
  prompt.thinkingSince = performance.now();
  return { ...usage, nanoUsd, apiMs };
}

/**
 * Why the team's budget cannot be kept for this agent, if it cannot. `spent` is from its answer. Before it has given one,
 * only a preset says whether it will report dollars.
 */
export function budgetProblem(acp: AcpAgent, live: LiveAgent, spent?: Spending): string | null {
  const { run, program, worker } = acp;
  if (run.team.settings.maxBudgetUsd === null || reportsDollars(acp, live)) return null;
  if (!spent && program.quirks.cost !== 'none') return null;
  if (spent && spent.inputTokens + spent.outputTokens === 0)
    return `A budget cannot be kept, since ${program.type} reports neither dollars nor tokens. Remove maxBudgetUsd.`;
  const model = pricedModelOf(acp, live);
  if (worker.model.table.isPriced(model)) return null;
  return model === program.type
    ? `A budget cannot be kept, since ${program.type} reports neither dollars nor its model. Give its entry a pricedAs.`
    : unpricedModel(model);
}

/** So that a cost of nothing is not taken for the truth. */
export function warnIfUnpriced(acp: AcpAgent, live: LiveAgent, tx: TeamTx): void {
  const { program, worker } = acp;
  const model = pricedModelOf(acp, live);
  if (reportsDollars(acp, live) || worker.model.table.isPriced(model)) return;
  const lack = model === program.type ? 'its entry has no pricedAs' : `MUSTER_MODELS has no price for ${model}`;
  warn(tx, program.type, `Its work counts as costing nothing, since it reports no dollars and ${lack}.`);
}
