// What only Anthropic's own API does: the prompt cache and web search.
import { expect, test } from 'vitest';
import { answered, text, tool, useEndpoint, user } from '../support/asking.ts';
import { call, gate } from '../support/model.ts';

const { ask, last, server } = useEndpoint('anthropic');
const preamble = { system: 'Rule. '.repeat(500), tools: [tool('Read')] };
const SHARED = 'Instruction. '.repeat(500);

/** A team whose cache is simulated, and a way to take a step in it. */
function simulated(team, scripts, options) {
  server.script(team, scripts);
  const opening = (agent) => [user(SHARED, `You are ${agent}, in team ${team}.`)];
  const step = async (turns, fields) => {
    const reply = await ask(null, { preamble, turns, sharedBlocks: 1, ...fields });
    const { inputTokens: plain, cacheReadInputTokens: read, cacheCreationInputTokens: written } = reply.spent;
    return { ...reply, plain, read, written };
  };
  return { cache: server.simulate(team, options), opening, step };
}

test('a step reads all of the one before, however long the turn, and a loaded tool changes nothing', async () => {
  const { opening, step } = simulated('steps', { a: [[call('Read')]] });
  const first = await step(opening('a'));
  expect(first).toMatchObject({ plain: 0, read: 0 });
  const turns = answered(opening('a'), first, { content: [{ type: 'tool_reference', tool_name: 'Rare' }] });
  turns.at(-1).content.push(...Array.from({ length: 30 }, (_, n) => text(`Mail ${n}`)));
  const second = await step(turns, { preamble: { ...preamble, loaded: [tool('Rare')] } });
  expect(second).toMatchObject({ plain: 0, read: first.written });
});

test('a sibling reads the shared blocks, but only once the first response has begun', async () => {
  const held = gate();
  const { opening, step } = simulated('siblings', { a: [held.hold('ok')], '*': ['ok'] });
  const first = step(opening('a'));
  await held.reached;
  expect(await step(opening('b'), { sharedBlocks: 0 })).toMatchObject({ read: 0 });
  held.open();
  const { written } = await first;
  expect(written - (await step(opening('c'))).read).toBeLessThan(20);
});

test('the cache lasts as long as was asked, at the price of that', async () => {
  const { cache, opening, step } = simulated('lifetimes', { a: [{ text: 'ok', usage: { output_tokens: 0 } }] });
  expect(await step(opening('a'), { cacheFor: 'never' })).toMatchObject({ written: 0, read: 0 });
  const brief = await step(opening('a'));
  expect(brief.spent.nanoUsd).toBe(brief.written * 5_000);
  cache.age(301_000);
  expect((await step(opening('a'), { cacheFor: '1h' })).spent.nanoUsd).toBe(brief.written * 8_000);
  cache.age(3_500_000);
  expect(await step(opening('a'))).toMatchObject({ read: brief.written });
});

test('a prompt that is longer than the window is an overflow', async () => {
  const { opening, step } = simulated('small', { a: ['ok'] }, { window: 1_000 });
  expect(await step(opening('a'))).toMatchObject({ ok: false, cause: 'overflow' });
});

test('a web search comes back with its results and citations, and costs a cent', async () => {
  const citation = { type: 'web_search_result_location', url: 'https://a.example', cited_text: 'So' };
  const blocks = [
    { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'a' } },
    { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [{ type: 'web_search_result' }] },
    { ...text('So it is.'), citations: [citation, citation] },
  ];
  const usage = { input_tokens: 0, output_tokens: 0, server_tool_use: { web_search_requests: 2 } };
  const webSearch = { allowedDomains: ['a.example'], blockedDomains: [], maxUses: 3 };
  const reply = await ask({ blocks, usage }, { webSearch });
  expect([reply.content.slice(1), reply.spent.nanoUsd]).toEqual([blocks, 20_000_000]);
  expect(last().body.tools[1]).toMatchObject({
    allowed_callers: ['direct'],
    allowed_domains: ['a.example'],
    max_uses: 3,
  });
  expect((await ask({ blocks, usage, breakOff: 'eof' }, { webSearch })).spent.nanoUsd).toBeGreaterThanOrEqual(
    10_000_000,
  );
});

test('a missing or wrong key is named by its variable', async () => {
  expect((await ask('ok', {}, { ANTHROPIC_API_KEY: '' })).message).toMatch(/no model key/);
  const reply = await ask('ok', {}, { ANTHROPIC_API_KEY: '', ANTHROPIC_AUTH_TOKEN: 'wrong' });
  expect(reply.message).toMatch(/Check ANTHROPIC_AUTH_TOKEN/);
});
