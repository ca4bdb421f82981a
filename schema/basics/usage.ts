import { z } from 'zod';
import { namedObject } from './fields.ts';

export const Usage = namedObject(
  { id: 'Usage', description: 'The tokens of model calls, added up.' },
  {
    inputTokens: z.int().describe('Prompt tokens that were neither read from the cache nor written to it.'),
    outputTokens: z.int().describe('Tokens that the model wrote, its thinking included.'),
    cacheReadInputTokens: z.int().describe('Prompt tokens that were read from the cache.'),
    cacheCreationInputTokens: z.int().describe('Prompt tokens that were written to the cache.'),
  },
);
export type Usage = z.infer<typeof Usage>;

export const promptTokensOf = (usage: Usage): number =>
  usage.inputTokens + usage.cacheCreationInputTokens + usage.cacheReadInputTokens;

/** What model calls took. Money is whole nanodollars, in which every published token price is an integer. */
export interface Spending extends Usage {
  nanoUsd: number;
  apiMs: number;
}

export const NO_SPENDING: Spending = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadInputTokens: 0,
  cacheCreationInputTokens: 0,
  nanoUsd: 0,
  apiMs: 0,
};

export function addSpending(a: Spending, b: Spending): Spending {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadInputTokens: a.cacheReadInputTokens + b.cacheReadInputTokens,
    cacheCreationInputTokens: a.cacheCreationInputTokens + b.cacheCreationInputTokens,
    nanoUsd: a.nanoUsd + b.nanoUsd,
    apiMs: a.apiMs + b.apiMs,
  };
}

export function usageAndCost({ nanoUsd, apiMs: _, ...usage }: Spending): { usage: Usage; costUsd: number } {
  return { usage, costUsd: nanoUsd / 1e9 };
}
