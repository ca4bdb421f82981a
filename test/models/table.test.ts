import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readConfig } from '../../cli/config/config.ts';
import { NO_SPENDING } from '../../schema/basics/usage.ts';
import { KNOWN_MODELS } from '../../schema/models/known-models.ts';
import { providerFor, requestWith, user } from '../support/asking.ts';

const dir = mkdtempSync(join(tmpdir(), 'muster-test-'));
afterAll(() => rmSync(dir, { recursive: true }));

const tableOf = (env = {}) => readConfig(env).models;
const table = tableOf();

function file(content) {
  writeFileSync(join(dir, 'models.json'), content);
  return { MUSTER_MODELS: join(dir, 'models.json') };
}

test('prices follow the model, the length of the prompt and the life of a cache write', () => {
  const usd = (model, usage, hourTokens) => table.costInNanoUsd(model, { ...NO_SPENDING, ...usage }, hourTokens) / 1e9;

  expect(usd('claude-haiku-5-5', { inputTokens: 100_000 })).toBe(0.01);
  expect(usd('claude-haiku-5-5', { inputTokens: 100_000, cacheReadInputTokens: 100_000 })).toBe(0.055);
  expect(usd('claude-opus-5-6', { cacheCreationInputTokens: 2e6 }, 1e6)).toBe(5 + 8);
  expect(usd('claude-haiku-4-5-20251001', { outputTokens: 1e6 })).toBe(5);
  expect(usd('anthropic/claude-haiku-4.5', { outputTokens: 1e6 })).toBe(5);
  expect([usd('constructor', { outputTokens: 1e6 }), table.isPriced('constructor')]).toEqual([0, false]);
});

test('the worst case is the dearest way to bill a prompt', () => {
  for (const model of KNOWN_MODELS.keys())
    for (const tokens of [1, 100_000, 100_001])
      for (const isHour of [false, true]) {
        const costs = ['inputTokens', 'cacheReadInputTokens', 'cacheCreationInputTokens'].map((kind) => {
          const hourTokens = isHour && kind === 'cacheCreationInputTokens' ? tokens : 0;
          return table.costInNanoUsd(model, { ...NO_SPENDING, [kind]: tokens, outputTokens: 7 }, hourTokens);
        });
        const worst = table.worstCase(model, tokens, isHour);
        expect(worst.promptNanoUsd + 7 * worst.nanoUsdPerOutputToken).toBe(Math.max(...costs));
      }
});

test('MUSTER_CONTEXT_WINDOW gives an unknown window and lowers a known one', () => {
  const limits = (of) =>
    ['claude-haiku-4-5', 'claude-opus-5-6', 'local'].map((id) => [of.windowOf(id), of.maxOutputOf(id)]);
  expect(limits(table)).toEqual([
    [200_000, 64_000],
    [1e6, 128_000],
    [128_000, 32_000],
  ]);
  expect(limits(tableOf({ MUSTER_CONTEXT_WINDOW: '300000' })).map(([window]) => window)).toEqual([
    200_000, 300_000, 300_000,
  ]);
  expect(tableOf({ MUSTER_CONTEXT_WINDOW: '32000' }).maxOutputOf('local')).toBe(8_000);
});

test('where Claude is not served, its aliases stand for the main and the small model', () => {
  const names = (env) => [null, 'Sonnet', 'haiku', 'other'].map((name) => tableOf(env).resolve(name));
  const compatible = { MUSTER_PROVIDER: 'anthropic-compatible', ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' };
  expect(names({})).toEqual(['claude-opus-5-6', 'claude-sonnet-5-6', 'claude-haiku-5-5', 'other']);
  expect(names({ ...compatible, ANTHROPIC_MODEL: 'opus' })).toEqual(names({}));
  expect(names({ ...compatible, ANTHROPIC_MODEL: 'big' })).toEqual(['big', 'big', 'big', 'other']);
  const chat = { MUSTER_PROVIDER: 'openai', ANTHROPIC_MODEL: 'big', ANTHROPIC_SMALL_FAST_MODEL: 'tiny' };
  expect(names(chat)).toEqual(['big', 'big', 'tiny', 'other']);
  const warnings = [{}, chat, { MUSTER_PROVIDER: 'openai' }].map((env) => readConfig(env).modelWarning);
  expect(warnings).toEqual([null, null, expect.stringMatching(/^ANTHROPIC_MODEL is not set.*claude-opus/)]);
});

const OWN = JSON.stringify(
  {
    local: { window: 64_000, maxOutput: 4_000, images: false, efforts: ['low'], prices: { input: 0.0028, output: 0 } },
    'claude-opus-5-6': { prices: { input: 1, output: 2 } },
  },
  null,
  2,
);

test.each([
  ['plainly', OWN],
  ['with a byte-order mark and CRLF', `\uFEFF${OWN.replaceAll('\n', '\r\n')}`],
  ['as UTF-16', Buffer.from(`\uFEFF${OWN}`, 'utf16le')],
])('a file of models, saved %s, adds and corrects entries', (_, content) => {
  const { table: own, bodyOf } = providerFor({ ...file(content), MUSTER_PROVIDER: 'openai' });
  expect([own.windowOf('local'), own.maxOutputOf('local'), own.windowOf('claude-opus-5-6')]).toEqual([
    64_000, 4_000, 1e6,
  ]);
  expect(own.costInNanoUsd('local', { ...NO_SPENDING, cacheReadInputTokens: 1e6 })).toBe(2_800_000);
  expect(own.worstCase('claude-opus-5-6', 10, false)).toEqual({ promptNanoUsd: 12_500, nanoUsdPerOutputToken: 2_000 });

  const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } };
  const body = bodyOf(requestWith({ model: 'local', effort: 'high', turns: [user(image)] }));
  expect([body.reasoning_effort, body.messages[1].content]).toEqual([
    'low',
    expect.stringContaining('cannot be shown'),
  ]);
});

test.each([
  ['{"a":', /MUSTER_MODELS names .*models\.json.*JSON/],
  ['[]', /an entry for each model/],
  ['{"a":{"windw":1}}', /a: .*"windw"/],
  ['{"a":{"prices":{"input":-1}}}', /a\.prices\.input.*a\.prices\.output/],
])('the file %s is refused with the cause', (content, cause) => {
  expect(() => tableOf(file(content))).toThrow(cause);
});

test.each([
  [{ MUSTER_MODELS: join(dir, 'absent.json') }, /absent\.json.*no such file/],
  [{ MUSTER_CONTEXT_WINDOW: '32k' }, /MUSTER_CONTEXT_WINDOW/],
  [{ MUSTER_PROVIDER: 'ollama' }, /MUSTER_PROVIDER.*openai/],
  [{ MUSTER_PROVIDER: 'anthropic-compatible' }, /needs ANTHROPIC_BASE_URL/],
  [{ MUSTER_PROVIDER: 'openai', OPENAI_BASE_URL: 'http://a b' }, /OPENAI_BASE_URL/],
])('%j is refused with the cause', (env, cause) => {
  expect(() => tableOf(env)).toThrow(cause);
});
