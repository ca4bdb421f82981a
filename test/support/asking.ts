// Asks a provider directly, with no daemon.
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { readConfig } from '../../cli/config/config.ts';
import { createProvider } from '../../workers/models/create-provider.ts';
import { ChatModel } from './chat-model.ts';
import { CompatibleModel } from './compatible-model.ts';
import { MODEL_KEY, ScriptedModel } from './model.ts';

export const text = (words) => ({ type: 'text', text: words });
export const user = (...content) => ({ role: 'user', content: content.map((one) => (one.type ? one : text(one))) });
export const tool = (name) => ({
  name,
  description: `Does ${name}.`,
  input_schema: { type: 'object', properties: {} },
});

/** `turns`, then `reply`, then a result with `fields` for each of its calls. */
export function answered(turns, { content }, fields = { content: 'Done.' }) {
  const calls = content.filter(({ type }) => type === 'tool_use');
  const results = calls.map(({ id }) => ({ type: 'tool_result', tool_use_id: id, ...fields }));
  return [...turns, { role: 'assistant', content }, user(...results)];
}

export const requestWith = (fields) => ({
  model: 'claude-opus-5-6',
  preamble: { system: 'Be brief.', tools: [tool('Read')] },
  turns: [user('Hello')],
  maxTokens: 100,
  effort: null,
  cacheFor: '5m',
  sharedBlocks: 0,
  signal: new AbortController().signal,
  onBegin: () => undefined,
  onText: () => undefined,
  ...fields,
});

export function providerFor(env) {
  const { model, models } = readConfig(env);
  return createProvider(model, models);
}

const KINDS = {
  anthropic: [ScriptedModel, 'ANTHROPIC', 'claude-opus-5-6'],
  'anthropic-compatible': [CompatibleModel, 'ANTHROPIC', 'local-model'],
  openai: [ChatModel, 'OPENAI', 'local-model'],
};

/** A scripted endpoint of the provider's kind, for the tests of a file. */
export function useEndpoint(kind) {
  const [Server, prefix, model] = KINDS[kind];
  const server = new Server();
  beforeAll(() => server.start());
  afterEach(() => expect(server.faults.splice(0)).toEqual([]));
  afterAll(() => server.close());
  const [keyVariable, urlVariable] = [`${prefix}_API_KEY`, `${prefix}_BASE_URL`];
  const provider = (env) =>
    providerFor({
      MUSTER_PROVIDER: kind,
      ANTHROPIC_MODEL: model,
      [urlVariable]: server.url,
      [keyVariable]: MODEL_KEY,
      ...env,
    });
  const script = (reply) => Object.assign(server, { aside: reply, answer: reply });
  return {
    server,
    model,
    keyVariable,
    urlVariable,
    provider,
    script,
    /** The last request that was accepted. */
    last: () => (server.asides ?? server.requests).at(-1),
    ask(reply, fields, env) {
      script(reply);
      return provider(env).reply(requestWith({ model, ...fields }));
    },
  };
}
