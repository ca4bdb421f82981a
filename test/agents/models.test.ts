import { expect, onTestFinished, test } from 'vitest';
import { ModelTable } from '../../schema/model-table.ts';
import { anthropicProvider } from '../../workers/models/anthropic.ts';
import { ScriptedModel } from '../support/model.ts';

const table = new ModelTable();

async function askWith(keys) {
  const endpoint = await new ScriptedModel().start();
  onTestFinished(() => endpoint.close());
  return anthropicProvider({ ...keys, baseUrl: endpoint.url }, table).reply({
    model: 'claude-opus-5-6',
    preamble: { system: 'Be brief.', tools: [] },
    turns: [{ role: 'user', content: [{ type: 'text', text: 'Hello' }] }],
    maxTokens: 10,
    signal: new AbortController().signal,
    cacheFor: '5m',
    sharedBlocks: 0,
    onBegin: () => undefined,
    onText: () => undefined,
  });
}

test.each([
  [{}, /no model key/],
  [{ apiKey: 'wrong-key' }, /refused the key.*Check ANTHROPIC_API_KEY/],
  [{ authToken: 'wrong-key' }, /refused the key.*Check ANTHROPIC_AUTH_TOKEN/],
  [{ apiKey: 'wrong-key\nsecond line' }, /ANTHROPIC_API_KEY holds a line break/],
  [{ apiKey: '“wrong-key”' }, /outside ASCII/],
])('the key %j fails for good, and is not quoted', async (keys, cause) => {
  const reply = await askWith(keys);
  expect(reply).toMatchObject({ ok: false, retryable: false, message: expect.stringMatching(cause) });
  expect(reply.message).not.toContain('wrong-key');
});

test('prices follow the model, the length of the prompt and the life of a cache write', () => {
  const none = { inputTokens: 0, outputTokens: 0, cacheReadInputTokens: 0, cacheCreationInputTokens: 0 };
  const usd = (model, usage, hourTokens = 0) => table.costInNanoUsd(model, { ...none, ...usage }, hourTokens) / 1e9;

  expect(usd('claude-haiku-5-5', { inputTokens: 100_000 })).toBe(0.01);
  expect(usd('claude-haiku-5-5', { inputTokens: 100_000, cacheReadInputTokens: 100_000 })).toBe(0.055);
  expect(usd('claude-opus-5-6', { cacheCreationInputTokens: 2e6 }, 1e6)).toBe(5 + 8);
  expect(usd('claude-haiku-4-5-20251001', { outputTokens: 1e6 })).toBe(5);
  expect(usd('a-local-model', { outputTokens: 1e6 })).toBe(0);
  expect(['claude-haiku-4-5', 'claude-opus-5-6', 'a-local-model'].map((model) => table.maxOutputOf(model))).toEqual([
    64_000, 128_000, 32_000,
  ]);
});
