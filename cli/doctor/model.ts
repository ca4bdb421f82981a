// One token from the small model proves the key. Only what a lead sends proves that a team can run.

import { render } from '../../prompts/template.ts';
import type { Worker } from '../../schema/api/worker.ts';
import { withoutCredentials } from '../../schema/basics/text.ts';
import { promptTokensOf } from '../../schema/basics/usage.ts';
import { USUAL_MAX_TOKENS } from '../../schema/models/model-table.ts';
import { BYTES_PER_TOKEN, sizeOfPreamble } from '../../schema/models/prompt-size.ts';
import type { Block, Turn } from '../../schema/models/transcript.ts';
import { LEAD_TYPE } from '../../schema/project/agent-types.ts';
import { preambleFor } from '../../workers/conversation/preamble.ts';
import { askOnce, checkModel } from '../../workers/models/check.ts';
import { createProvider } from '../../workers/models/create-provider.ts';
import { callInTextAdvice, type ModelProvider, type Prompt } from '../../workers/models/model.ts';
import { credentialsName, keyProblem } from '../../workers/models/providers/provider.ts';
import type { Config } from '../config/config.ts';
import { USUAL_SILENCE_MS } from '../config/models.ts';
import { type Finding, ok, problem, skipped, warning } from './check.ts';

/** Below this, a count of tokens is a placeholder. */
const LEAST_WINDOW = 1_000;

/** `others` are the types of other vendors' agents that work. */
export async function checkModelEndpoint(
  { model, models }: Config,
  workers: Worker[],
  others: string[],
): Promise<Finding> {
  const noKey = keyProblem(model);
  if (noKey && workers.length > 0 && !model.key)
    return skipped(
      'This shell has no model key. The running workers use their own: run "muster doctor" as they are run.',
    );
  if (noKey && others.length > 0 && !model.key)
    return skipped(
      `Muster's own agents have no key. Teams of ${others.join(', ')} need none: use --agent ${others[0]}.`,
    );
  if (noKey) return problem(noKey, 'docs/models.md lists the settings. "muster demo" needs none of them.');

  const [provider, main] = [createProvider(model, models), models.resolve(null)];
  const remedy = (variable: string): string =>
    `Check ${credentialsName(model)}, ${model.provider.urlVariable} and ${variable} (docs/models.md).`;
  // Whoever has raised the limit on silence has a slow model.
  const patienceMs = model.silenceMs > USUAL_SILENCE_MS ? model.silenceMs : undefined;
  const [ofMain, ofSmall] = await Promise.all([
    tryAsLead(provider, remedy('ANTHROPIC_MODEL'), patienceMs),
    models.small === main ? null : checkModel(provider, new AbortController().signal, patienceMs),
  ]);
  if (ofSmall && ofMain?.status !== 'problem') return problem(ofSmall, remedy('ANTHROPIC_SMALL_FAST_MODEL'));
  return ofMain ?? ok(`${main} answers a lead's request at ${withoutCredentials(model.url)}.`);
}

/** Asks for a call and answers it, since some endpoints refuse only the second request. Null if all is well. */
async function tryAsLead(provider: ModelProvider, remedy: string, patienceMs?: number): Promise<Finding | null> {
  const { signal } = new AbortController();
  const prompt = leadsPrompt(provider);
  const first = await askOnce(provider, prompt, signal, patienceMs);
  if (typeof first === 'string') return problem(first, remedy);
  if (first.calledInText) return problem('The model cannot call tools.', callInTextAdvice(prompt.model));

  const results = first.content
    .filter((block) => block.type === 'tool_use')
    .map(({ id }): Block => ({ type: 'tool_result', tool_use_id: id, content: render('doctor/result') }));
  const content = first.content.filter((block) => block.type !== 'text' || block.text.trim() !== '');
  const turns: Turn[] = [...prompt.turns, { role: 'assistant', content }, { role: 'user', content: results }];
  const second = results.length > 0 && (await askOnce(provider, { ...prompt, turns }, signal, patienceMs));
  if (typeof second === 'string') return problem(second, remedy);

  const counted = promptTokensOf(first.spent);
  if (counted < LEAST_WINDOW || counted * BYTES_PER_TOKEN.most >= sizeOfPreamble(prompt.preamble)) return null;
  return warning(
    `The server counted only ${counted} tokens of a lead's request, so it seems to cut prompts short.`,
    'Give it a larger window, for Ollama with OLLAMA_CONTEXT_LENGTH, and set MUSTER_CONTEXT_WINDOW to the same.',
  );
}

function leadsPrompt(provider: ModelProvider): Prompt {
  const model = provider.table.resolve(null);
  return {
    model,
    preamble: preambleFor(LEAD_TYPE.name, provider),
    turns: [{ role: 'user', content: [{ type: 'text', text: render('doctor/request') }] }],
    maxTokens: Math.min(USUAL_MAX_TOKENS, provider.table.maxOutputOf(model)),
    effort: null,
    cacheFor: '1h',
    sharedBlocks: 0,
  };
}
