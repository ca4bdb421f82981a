import { Effort } from '../../schema/agent-file.ts';
import type { Usage } from '../../schema/usage.ts';

export const DEFAULT_MODEL = 'claude-opus-5-6';

const ALIASES = new Map([
  ['opus', DEFAULT_MODEL],
  ['sonnet', 'claude-sonnet-5-6'],
  ['haiku', 'claude-haiku-5-5'],
  ['fable', 'claude-fable-5-2'],
]);

export const expandAlias = (model: string): string => ALIASES.get(model.toLowerCase()) ?? model;

/** US dollars for a million tokens. A cache write costs 1.25 times the input price, or 2 times for an hour. */
interface Prices {
  input: number;
  output: number;
  cacheRead: number;
}

interface ModelFacts extends Prices {
  maxOutput?: number;
  /** The levels that it accepts, from low to high, where those are not all. */
  efforts?: Effort[];
  /** Prices for a prompt of more than `tokens`. */
  long?: Prices & { tokens: number };
}

const BELOW_XHIGH: Effort[] = ['low', 'medium', 'high'];

const CATALOG: [names: string[], facts: ModelFacts][] = [
  [['opus-5-6', 'opus-5-5'], { input: 4, output: 20, cacheRead: 0.2 }],
  [['sonnet-5-6', 'sonnet-5-5'], { input: 2, output: 10, cacheRead: 0.1 }],
  [['fable-5-2', 'mythos-5-2'], { input: 8, output: 40, cacheRead: 0.2 }],
  [['fable-5-1', 'mythos-5-1'], { input: 10, output: 50, cacheRead: 0.25 }],
  [['fable-5', 'mythos-5'], { input: 10, output: 50, cacheRead: 1 }],
  [
    ['haiku-5-5'],
    { input: 0.1, output: 0.5, cacheRead: 0.01, long: { tokens: 100_000, input: 0.5, output: 2.5, cacheRead: 0.05 } },
  ],
  [['opus-5', 'opus-4-8', 'opus-4-7'], { input: 5, output: 25, cacheRead: 0.5 }],
  [['opus-4-6'], { input: 5, output: 25, cacheRead: 0.5, efforts: [...BELOW_XHIGH, 'max'] }],
  [['sonnet-5'], { input: 2, output: 10, cacheRead: 0.2 }],
  [['sonnet-4-6'], { input: 3, output: 15, cacheRead: 0.3, efforts: [...BELOW_XHIGH, 'max'] }],
  [['haiku-4-5'], { input: 1, output: 5, cacheRead: 0.1, maxOutput: 64_000, efforts: [] }],
  [['opus-4-5'], { input: 5, output: 25, cacheRead: 0.5, maxOutput: 64_000, efforts: BELOW_XHIGH }],
];

function factsOf(model: string): ModelFacts | undefined {
  const name = /^claude-(.+?)(?:-\d{8})?$/.exec(model)?.[1];
  return CATALOG.find(([names]) => name !== undefined && names.includes(name))?.[1];
}

export const USUAL_MAX_TOKENS = 32_000;

export function maxOutputOf(model: string): number {
  const facts = factsOf(model);
  return facts ? (facts.maxOutput ?? 128_000) : USUAL_MAX_TOKENS;
}

/** The highest level that the model accepts, up to `wanted`. The API refuses any other. */
export function effortFor(model: string, wanted: Effort): Effort | undefined {
  const levels = Effort.options;
  return (factsOf(model)?.efforts ?? levels).findLast((level) => levels.indexOf(level) <= levels.indexOf(wanted));
}

/** Zero for a model with no known price. `hourTokens` are the cache writes that last an hour. */
export function costInNanoUsd(model: string, usage: Usage, hourTokens: number): number {
  const facts = factsOf(model);
  if (!facts) return 0;
  const prompt = usage.inputTokens + usage.cacheCreationInputTokens + usage.cacheReadInputTokens;
  const { input, output, cacheRead } = facts.long && prompt > facts.long.tokens ? facts.long : facts;
  const charge = (tokens: number, usdPerMillion: number): number => tokens * Math.round(usdPerMillion * 1_000);
  return (
    charge(usage.inputTokens, input) +
    charge(usage.outputTokens, output) +
    charge(usage.cacheReadInputTokens, cacheRead) +
    charge(usage.cacheCreationInputTokens - hourTokens, input * 1.25) +
    charge(hourTokens, input * 2)
  );
}
