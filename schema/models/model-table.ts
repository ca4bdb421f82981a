import { promptTokensOf, type Usage } from '../basics/usage.ts';
import { Effort } from '../project/agent-file.ts';
import { CLAUDE_ALIASES, KNOWN_MODELS, type ModelFacts, type Prices } from './known-models.ts';
import { claudeNameOf, MILLION_MARK } from './model-ids.ts';

export const USUAL_MAX_TOKENS = 32_000;
export const NANO_USD_PER_WEB_SEARCH = 10_000_000;
const ASSUMED_WINDOW = 128_000;

export interface ModelSettings {
  main?: string;
  small?: string;
  /** The endpoint is not Anthropic's, so an alias such as `haiku` can only stand for `main` or `small`. */
  isForeign?: boolean;
  /** A cloud's id for one of Anthropic's. With this, an ARN is taken to stand for Claude too. */
  claudeId?(id: string, main?: string): string;
  /** For a model whose window is unknown or larger. */
  window?: number;
  /** The user's own facts by model id, which replace the built-in ones field by field. */
  overrides?: Record<string, ModelFacts>;
}

/** What Muster knows about models: names, windows, output limits, efforts and prices. */
export class ModelTable {
  /** For background work. */
  readonly small: string;
  readonly #main: string;
  readonly #aliases = new Map([...Object.entries(CLAUDE_ALIASES), ['opusplan', CLAUDE_ALIASES.opus]]);
  readonly #cloudId?: (id: string) => string;
  readonly #window?: number;
  readonly #overrides: Map<string, ModelFacts>;
  readonly #markedAsMillion: string[];

  constructor({ main = 'opus', small, isForeign, claudeId, window, overrides = {} }: ModelSettings = {}) {
    this.#cloudId = claudeId && ((id) => claudeId(id, main));
    this.#main = this.resolve(/^default$/i.test(main) ? 'opus' : main);
    this.small = this.resolve(small ?? (isForeign ? this.#main : 'haiku'));
    if (isForeign)
      for (const alias of this.#aliases.keys()) this.#aliases.set(alias, alias === 'haiku' ? this.small : this.#main);
    this.#aliases.set('default', this.#main);
    this.#window = window;
    this.#overrides = new Map(Object.entries(overrides));
    this.#markedAsMillion = [main, small ?? '']
      .filter((name) => MILLION_MARK.test(name))
      .map((name) => this.resolve(name));
  }

  /** The id for a `model` setting, which may be an alias or absent. */
  resolve(model: string | null): string {
    if (model === null) return this.#main;
    const name = model.replace(MILLION_MARK, '');
    const id = this.#aliases.get(name.toLowerCase()) ?? name;
    return this.#cloudId && /^claude-[\w-]+$/.test(id) ? this.#cloudId(id) : id;
  }

  isClaude(model: string): boolean {
    const id = this.#overrides.get(model)?.sameAs ?? model;
    return claudeNameOf(id) !== null || (this.#cloudId !== undefined && id.startsWith('arn:'));
  }

  windowOf(model: string): number {
    const window = this.#factsOf(model).window ?? this.#window ?? ASSUMED_WINDOW;
    return Math.min(window, this.#window ?? window);
  }

  knowsWindow(model: string): boolean {
    return (this.#factsOf(model).window ?? this.#window) !== undefined;
  }

  seesImages(model: string): boolean {
    return this.#factsOf(model).images ?? true;
  }

  /** Some servers refuse a request unless the prompt and the whole output limit fit in the window together. */
  maxOutputOf(model: string): number {
    return this.#factsOf(model).maxOutput ?? Math.min(USUAL_MAX_TOKENS, Math.ceil(this.windowOf(model) / 4));
  }

  /** The highest level that the model accepts, up to `wanted`. The API refuses any other. */
  effortFor(model: string, wanted: Effort, ifUnknown: Effort[] = []): Effort | undefined {
    const levels = Effort.options;
    const accepted = this.#factsOf(model).efforts ?? (this.isClaude(model) ? levels : ifUnknown);
    return levels.slice(0, levels.indexOf(wanted) + 1).findLast((level) => accepted.includes(level));
  }

  askToThink(model: string): NonNullable<ModelFacts['askToThink']> {
    return this.#factsOf(model).askToThink ?? false;
  }

  isPriced(model: string): boolean {
    return this.#factsOf(model).prices !== undefined;
  }

  /** Tokens are free where no price is known. `hourTokens` are those of the cache writes that last an hour. */
  costInNanoUsd(model: string, usage: Usage, hourTokens = 0, webSearches = 0): number {
    const prices = this.#pricesOf(model, promptTokensOf(usage));
    const tokens = charge(
      [usage.inputTokens, prices.input],
      [usage.outputTokens, prices.output],
      [usage.cacheReadInputTokens, prices.cacheRead],
      [usage.cacheCreationInputTokens - hourTokens, prices.cacheWrite],
      [hourTokens, prices.cacheWriteHour],
    );
    return tokens + webSearches * NANO_USD_PER_WEB_SEARCH;
  }

  /** The most that a request with a prompt of up to `promptTokens` can cost, web searches apart. */
  worstCase(
    model: string,
    promptTokens: number,
    cacheForAnHour: boolean,
  ): { promptNanoUsd: number; nanoUsdPerOutputToken: number } {
    const tiers = [this.#pricesOf(model, 0), this.#pricesOf(model, promptTokens)];
    const forPrompt = tiers.flatMap(({ input, cacheRead, cacheWrite, cacheWriteHour }) => [
      input,
      cacheRead,
      cacheWrite,
      cacheForAnHour ? cacheWriteHour : 0,
    ]);
    return {
      promptNanoUsd: charge([promptTokens, Math.max(...forPrompt)]),
      nanoUsdPerOutputToken: charge([1, Math.max(...tiers.map(({ output }) => output))]),
    };
  }

  #pricesOf(model: string, promptTokens: number): Required<Prices> {
    const { long, ...usual } = this.#factsOf(model).prices ?? { input: 0, output: 0 };
    const prices = long && promptTokens > long.above ? long : usual;
    return { cacheRead: prices.input, cacheWrite: prices.input * 1.25, cacheWriteHour: prices.input * 2, ...prices };
  }

  #factsOf(model: string): ModelFacts {
    const own = this.#overrides.get(model);
    const id = own?.sameAs ?? model;
    const name = claudeNameOf(id) ?? id;
    const marked = this.#markedAsMillion.includes(model) && { window: 1_000_000 };
    return { ...marked, ...KNOWN_MODELS.get(name), ...this.#overrides.get(name), ...own };
  }
}

/** In whole nanodollars, rounded up once. */
function charge(...items: [tokens: number, usdPerMillion: number][]): number {
  return Math.ceil(items.reduce((picoUsd, [tokens, price]) => picoUsd + tokens * Math.round(price * 1e6), 0) / 1_000);
}

export const unpricedModel = (model: string): string =>
  `A budget cannot be kept, since the price of ${model} is not known. Give it one in the file that MUSTER_MODELS names, or remove maxBudgetUsd.`;
