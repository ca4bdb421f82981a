import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { describeError, invalidInput } from '../schema/basics/errors.ts';
import { encodingOf } from '../schema/basics/text.ts';
import { CLAUDE_ALIASES, ModelFacts } from '../schema/models/known-models.ts';
import { ModelTable } from '../schema/models/model-table.ts';
import { type Endpoint, PROVIDERS } from '../workers/models/endpoint.ts';
import { UsageError } from './usage-error.ts';

const HttpUrl = z.url({ protocol: /^https?$/, error: 'must be an http(s) URL' });

export const ModelVariables = z.object({
  MUSTER_PROVIDER: z.enum(PROVIDERS).default('anthropic'),
  MUSTER_MODELS: z.string().optional(),
  MUSTER_CONTEXT_WINDOW: z.coerce.number().int().min(1_000).max(100_000_000).optional(),
  MUSTER_ANTHROPIC_VERSION: z.iso.date('must be a date, such as 2023-06-01').optional(),
  ANTHROPIC_API_KEY: z.string().optional(),
  ANTHROPIC_AUTH_TOKEN: z.string().optional(),
  ANTHROPIC_BASE_URL: HttpUrl.optional(),
  ANTHROPIC_MODEL: z.string().optional(),
  ANTHROPIC_SMALL_FAST_MODEL: z.string().optional(),
  OPENAI_API_KEY: z.string().optional(),
  OPENAI_BASE_URL: z.string().optional(),
});
type ModelVariables = z.infer<typeof ModelVariables>;

export function endpointOf(vars: ModelVariables): Endpoint {
  const { MUSTER_PROVIDER: provider, ANTHROPIC_BASE_URL: baseUrl, MUSTER_ANTHROPIC_VERSION: version } = vars;
  if (provider === 'openai') {
    // Checked only here, since it may be set for another program.
    if (!HttpUrl.optional().safeParse(vars.OPENAI_BASE_URL).success)
      throw new UsageError('OPENAI_BASE_URL: must be an http(s) URL');
    return { provider, baseUrl: vars.OPENAI_BASE_URL, key: vars.OPENAI_API_KEY, keyVariable: 'OPENAI_API_KEY' };
  }
  if (provider === 'anthropic-compatible' && !baseUrl)
    throw new UsageError(`MUSTER_PROVIDER=${provider} needs ANTHROPIC_BASE_URL.`);
  const keyVariable =
    vars.ANTHROPIC_AUTH_TOKEN && !vars.ANTHROPIC_API_KEY ? 'ANTHROPIC_AUTH_TOKEN' : 'ANTHROPIC_API_KEY';
  return { provider, baseUrl, key: vars[keyVariable], keyVariable, version };
}

export function modelTableOf(vars: ModelVariables): ModelTable {
  const { MUSTER_PROVIDER: provider, ANTHROPIC_MODEL: main } = vars;
  const namesClaude = !main || main.startsWith('claude-') || Object.hasOwn(CLAUDE_ALIASES, main.toLowerCase());
  return new ModelTable({
    main,
    small: vars.ANTHROPIC_SMALL_FAST_MODEL,
    isForeign: provider === 'openai' || (provider === 'anthropic-compatible' && !namesClaude),
    window: vars.MUSTER_CONTEXT_WINDOW,
    overrides: vars.MUSTER_MODELS ? readModelsFile(vars.MUSTER_MODELS) : {},
  });
}

/** A team's own model does not stand in for the default, which few chat-completions endpoints serve. */
export function modelWarningOf(vars: ModelVariables): string | null {
  if (vars.MUSTER_PROVIDER !== 'openai' || vars.ANTHROPIC_MODEL) return null;
  return `ANTHROPIC_MODEL is not set, so background work and agents such as Explore may ask this endpoint for ${CLAUDE_ALIASES.opus}, whatever --model says. Set it to a model that the endpoint serves.`;
}

const ModelsFile = z.record(z.string(), ModelFacts, 'must be an object with an entry for each model id');

function readModelsFile(path: string): Record<string, ModelFacts> {
  try {
    const bytes = readFileSync(path);
    // The decoder drops a byte-order mark.
    const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
    return ModelsFile.parse(JSON.parse(text));
  } catch (error) {
    const cause = error instanceof z.ZodError ? invalidInput(error).message : describeError(error);
    throw new UsageError(`MUSTER_MODELS names ${path}, which is no usable JSON table of models: ${cause}`);
  }
}
