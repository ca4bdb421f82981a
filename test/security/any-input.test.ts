import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TOKEN } from '../support/deployment.ts';
import { ownMuster } from '../support/fixtures.ts';
import { hire, send } from '../support/members.ts';
import { valuesOf } from '../support/openapi-values.ts';
import { mint } from '../support/tokens.ts';

const SEED = Number(process.env.MUSTER_TEST_SEED ?? 1);
const RUNS = Number(process.env.MUSTER_TEST_RUNS ?? 30);

const inUrl = (value) =>
  encodeURIComponent((typeof value === 'string' ? value : JSON.stringify(value)).toWellFormed().slice(0, 200));

/** The only address that a webhook is ever given. */
const ownUrl = (muster) => `${muster.url}/healthz`;

/** A team with something in it for every kind of route. */
async function furnish(muster, repo) {
  const team = await muster.team({ repo });
  await hire(team, 'ann', { external: true });
  await hire(team, 'bob');
  await team.post('/tasks', { subject: 'First', outputSchema: { type: 'object' } });
  await team.post('/tasks', { subject: 'Second', blockedBy: ['1'] });
  const { id } = await send(team, 'ann', 'Stop', { type: 'shutdown_request', requestId: 'asked' });
  const member = await mint(muster, { team: team.name, member: 'ann' });
  const timing = { cron: '0 0 1 7 *' };
  const schedules = [
    await team.post('/schedules', { ...timing, to: 'ann', prompt: 'Tick' }),
    await muster.ok('POST', '/v1/schedules', { ...timing, team: {} }),
  ];
  const webhook = { url: ownUrl(muster), events: ['work.shelved'] };
  const webhooks = [await team.post('/webhooks', webhook), await muster.ok('POST', '/v1/webhooks', webhook)];
  const [members, tasks] = [
    ['ann', 'ann', 'bob', 'user'],
    ['1', '2'],
  ];
  const known = {
    team: [team.name],
    ...Object.fromEntries(['agent', 'owner', 'from', 'to', 'member'].map((name) => [name, members])),
    ...Object.fromEntries(
      ['id', 'taskId', 'blockedBy', 'addBlockedBy', 'removeBlockedBy'].map((name) => [name, tasks]),
    ),
    ids: [id],
    tokenId: [member.id],
    scheduleId: schedules.map(({ id }) => id),
    webhookId: webhooks.map(({ id }) => id),
    cron: [timing.cron],
    at: ['2100-01-01T00:00:00'],
    timezone: ['Europe/Berlin'],
    requestId: ['asked'],
    type: ['Explore'],
    agentType: ['Explore'],
    ref: ['main'],
    content: ['Hello'],
  };
  return { known, tokens: [TOKEN, TOKEN, TOKEN, member.token] };
}

function requestsFor(values, template, { parameters = [], requestBody }) {
  const part = (place) => {
    const chosen = parameters.filter((parameter) => parameter.in === place);
    return values.record({
      properties: Object.fromEntries(chosen.map(({ name, schema }) => [name, schema])),
      required: chosen.filter(({ required }) => required).map(({ name }) => name),
    });
  };
  const body = requestBody
    ? values.valid(Object.values(requestBody.content)[0].schema).map(JSON.stringify)
    : fc.constant();
  const cutShort = fc
    .tuple(body, fc.integer({ min: 0, max: 15 }))
    .map(([json, dice]) => (dice === 7 ? json?.slice(0, -1) : json));
  return fc.tuple(part('path'), part('query'), cutShort).map(([names, query, body]) => {
    const search = Object.entries(query).map(([name, value]) => `${name}=${inUrl(value)}`);
    return { path: `${template.replace(/\{(\w+)\}/g, (_, name) => inUrl(names[name]))}?${search.join('&')}`, body };
  });
}

test('no request that the OpenAPI document suggests gives a 500', async () => {
  const muster = await ownMuster();
  // With no worker, no prompt reaches a model and no command runs.
  await muster.serve({ args: ['--no-worker'] });
  const repo = muster.repo();
  const document = await muster.ok('GET', '/openapi.json');
  // Whatever could name a host or a command, or hold an answer.
  const pinned = {
    repo: [repo, repo, muster.dir, muster.path('missing'), `${repo}/README.md`, `/${'a'.repeat(5_000)}`, '', 7],
    repos: [[repo], [muster.path('missing')], []],
    verify: ['true', null],
    setup: ['true', null],
    url: [ownUrl(muster)],
    mcpServers: [{}],
    wait: [0, 0.001, -1, 'long'],
  };
  const operations = Object.entries(document.paths).flatMap(([template, item]) =>
    Object.entries(item).map(([method, operation]) => ({ template, method: method.toUpperCase(), operation })),
  );

  const neverServed = [];
  let scene = await furnish(muster, repo);
  for (const { template, method, operation } of operations) {
    const requests = requestsFor(valuesOf(document, { known: scene.known, pinned }), template, operation);
    let isServed = false;
    const property = fc.asyncProperty(
      requests,
      fc.constantFrom(...scene.tokens),
      fc.boolean(),
      async ({ path, body }, token, hasKey) => {
        const headers = {
          authorization: `Bearer ${token}`,
          ...(operation.requestBody && { 'content-type': Object.keys(operation.requestBody.content)[0] }),
          ...(template === '/mcp' && { accept: 'application/json, text/event-stream' }),
          ...(hasKey && { 'idempotency-key': `key-${body?.length}` }),
        };
        if (template.endsWith('/webhooks') && body) expect(body).toContain(`"url":"${ownUrl(muster)}"`);
        const response = await fetch(muster.url + path, { method, headers, body });
        isServed ||= response.ok;
        expect(response.status, muster.takeFaults().join()).toBeLessThan(500);
        if (response.headers.get('content-type') === 'text/event-stream') await response.body.cancel();
        else if (response.ok) await response.arrayBuffer();
        else if (template === '/mcp' && !response.headers.get('content-type').includes('problem'))
          expect(await response.json()).toMatchObject({ jsonrpc: '2.0', error: { message: expect.any(String) } });
        else expect(await response.json()).toMatchObject({ status: response.status, detail: expect.any(String) });
      },
    );
    await fc.assert(property, { seed: SEED, numRuns: operation.requestBody ? RUNS : RUNS / 2, endOnFailure: true });
    if (!isServed) neverServed.push(operation.operationId);
    const spoilsScene = method === 'DELETE' ? !/schedules|webhooks/.test(template) : template.endsWith('/stop');
    if (spoilsScene) scene = await furnish(muster, repo);
  }
  expect(muster.takeFaults()).toEqual([]);
  // The requests get past validation. Only a few routes need what a running agent makes, such as an approval.
  // A trigger needs a forge.
  const unexplained = neverServed.filter((id) => !id.endsWith('Trigger'));
  expect(unexplained.length, unexplained.join()).toBeLessThan(operations.length / 5);
});
