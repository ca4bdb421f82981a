import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { ApiError, Client } from '../../client/index.ts';
import { API } from '../../schema/api/routes/index.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { TOKEN } from '../support/deployment.ts';
import { useMuster } from '../support/fixtures.ts';
import { gate, never, setTask, write } from '../support/model.ts';
import { rawRequest } from '../support/raw-http.ts';

const muster = useMuster();

const API_STREAM = { method: 'GET', path: '/v1/teams/{team}/stream' };

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const problem = (status, code, detail = '') => ({
  status,
  body: { status, code, detail: expect.stringContaining(detail) },
});

async function teamWith(...members) {
  const team = await muster.team();
  for (const name of members) await team.post('/agents', { name, external: true });
  return team;
}

describe('the token', () => {
  test('is needed on every route but health and the API document', async () => {
    for (const { method, path } of [...Object.values(API), API_STREAM]) {
      const { status, headers } = await fetch(muster.url + path.replace(/\{\w+\}/g, '1'), { method });
      expect([path, status, headers.get('www-authenticate')]).toEqual([path, 401, 'Bearer']);
    }
    for (const path of ['/healthz', '/readyz', '/openapi.json'])
      expect((await fetch(muster.url + path)).status).toBe(200);
  });

  test('must be whole, and is not read from the URL', async () => {
    for (const authorization of [`Bearer ${TOKEN.slice(0, -1)}`, `Bearer ${TOKEN}x`, 'Bearer', TOKEN]) {
      expect(await muster.request('GET', `/v1/teams?token=${TOKEN}`, undefined, { authorization })).toMatchObject(
        problem(401, 'unauthorized'),
      );
    }
  });
});

describe('bad input', () => {
  test('gets problem details that name the cause', async () => {
    const team = await teamWith('ann');
    const cases = [
      ['POST', '/tasks', { subject: 'A', colour: 'red' }, 400, 'invalid_request', 'colour'],
      ['POST', '/tasks', { subject: ' ' }, 400, 'invalid_request', 'subject'],
      ['POST', '/tasks', '{"subject":', 400, 'invalid_request', 'not JSON'],
      ['POST', '/tasks', 'null', 400, 'invalid_request', 'object'],
      [
        'POST',
        '/tasks',
        `{"subject":"A","metadata":{"a":${'['.repeat(50_000)}${']'.repeat(50_000)}}}`,
        400,
        'invalid_request',
        'deeper',
      ],
      ['POST', '/tasks', { subject: 'A', blockedBy: ['9'] }, 404, 'task_not_found', '9'],
      ['POST', '/tasks', { subject: 'A', outputSchema: { $ref: '#' } }, 400, 'invalid_request', 'outputSchema'],
      ['POST', '/pause', { now: true }, 400, 'invalid_request', 'now'],
      ['POST', '/agents', { name: 'a/b' }, 400, 'invalid_request', 'name'],
      ['POST', '/agents', { name: 'ann', external: true }, 409, 'name_taken', 'ann'],
      ['POST', '/messages', { to: 'anne', content: 'Hello' }, 404, 'agent_not_found', 'ann'],
      ['GET', '/tasks?limit=1001', undefined, 400, 'invalid_request', 'limit'],
      ['GET', '/tasks?cursor=x', undefined, 400, 'invalid_request', 'cursor'],
      ['GET', '/tasks?order=newest', undefined, 400, 'invalid_request', 'order'],
      ['GET', '?wait=-1', undefined, 400, 'invalid_request', 'wait'],
      ['GET', '/tasks/one', undefined, 404, 'task_not_found', 'one'],
      ['GET', '/agents/%00%ff', undefined, 404, 'agent_not_found', ''],
      ['GET', 'x', undefined, 404, 'team_not_found', `${team.name}x`],
      ['PUT', '', {}, 404, 'not_found', 'PUT'],
    ];
    for (const [method, path, body, ...expected] of cases) {
      const response = await team.request(method, path, body);
      expect(response, `${method} ${path}`).toMatchObject(problem(...expected));
      expect(response.headers.get('content-type')).toBe('application/problem+json');
    }
    expect(await team.list('/tasks')).toEqual([]);
  });

  test('in a schema that loops on some answers only is named when such an answer comes', async () => {
    const team = await muster.team();
    await team.post('/tasks', {
      subject: 'A',
      outputSchema: { properties: { a: { $ref: '#/properties/b' }, b: { allOf: [{ $ref: '#/properties/b' }] } } },
    });
    expect(await team.request('PATCH', '/tasks/1', { status: 'completed', result: '{"a":1}' })).toMatchObject(
      problem(400, 'invalid_request', 'refers to itself'),
    );
  });

  test('past a limit is refused, whether or not its length was declared', async () => {
    const team = await muster.team();
    const url = `${muster.url}${team.path}/tasks`;
    const post = (body) => team.request('POST', '/tasks', body);
    expect((await post({ subject: 'A', description: 'x'.repeat(LIMITS.textChars) })).status).toBe(201);
    expect(await post({ subject: 'A', description: 'x'.repeat(LIMITS.textChars + 1) })).toMatchObject(
      problem(413, 'too_large', 'description'),
    );
    expect(await post({ subject: 'A', blockedBy: Array(200_000).fill(1) })).toMatchObject(
      problem(413, 'too_large', 'values'),
    );
    const tooLarge = problem(413, 'too_large', `${LIMITS.bodyBytes} bytes`);
    expect(
      await rawRequest(url, { method: 'POST', headers: { 'content-length': LIMITS.bodyBytes + 1 }, chunks: ['{'] }),
    ).toMatchObject(tooLarge);
    expect(await rawRequest(url, { method: 'POST', chunks: [' '.repeat(LIMITS.bodyBytes), '{}'] })).toMatchObject(
      tooLarge,
    );
    expect((await post({ subject: 'A', ['k'.repeat(100_000)]: 1 })).body.detail.length).toBeLessThan(1_000);
  });

  test('with NUL or half a character is cleaned in text, kept in metadata, and never breaks the server', async () => {
    const [odd, clean] = ['a\0b\ud83dc 🙂', 'a\uFFFDb\uFFFDc 🙂'];
    const team = await muster.team({ description: odd, prompt: odd, scripts: { 'team-lead': ['Done.'] } });
    await team.rests();
    expect(team.heard('team-lead')).toContain(clean);
    await team.post('/tasks', { subject: odd, description: odd, owner: 'user', metadata: { [odd]: odd } });
    expect(await team.get('/tasks/1')).toMatchObject({ subject: clean, description: clean, metadata: { [odd]: odd } });
    expect(await team.post('/messages', { to: 'user', content: odd, summary: odd })).toMatchObject({
      content: clean,
      summary: clean,
    });
    for (const [method, path, body, status] of [
      ['POST', '/messages', { to: odd, content: 'Hello' }, 404],
      ['POST', '/messages', { type: 'shutdown_response', requestId: odd, approve: true }, 404],
      ['POST', '/agents', { type: odd }, 400],
      ['POST', '/tasks', { subject: 'A', agentType: odd }, 400],
      ['POST', '/sync', { ref: odd }, 400],
      ['PATCH', '', { verify: odd }, 400],
      ['PATCH', '', { env: { A: odd } }, 400],
    ]) {
      expect((await team.request(method, path, body)).status, JSON.stringify(body)).toBe(status);
    }
  });
});

test('bodies work as real clients send them: chunked, with a byte-order mark, or offering HTTP/2', async () => {
  const team = await muster.team();
  const post = (options) => rawRequest(`${muster.url}${team.path}/tasks`, { method: 'POST', ...options });
  const bytes = Buffer.from('\uFEFF{\r\n"subject": "é"\r\n}');
  const created = { status: 201, body: { subject: 'é' } };
  expect(await post({ chunks: [...bytes].map((byte) => Buffer.of(byte)) })).toMatchObject(created);
  expect(await post({ chunks: [bytes], headers: { connection: 'Upgrade', upgrade: 'h2c' } })).toMatchObject(created);
  expect(await post({ chunks: [Buffer.from('{"subject":"é"}', 'latin1')] })).toMatchObject(
    problem(400, 'invalid_request', 'utf-8'),
  );
});

test('every list pages oldest first, with nothing lost or repeated', async () => {
  const team = await teamWith('ann', 'bob');
  await muster.team();
  await muster.team();
  for (const subject of ['A', 'B', 'C', 'D']) {
    await team.post('/tasks', { subject });
    await team.post('/messages', { to: 'ann', content: subject });
  }
  const lists = ['tasks', 'messages', 'agents', 'events', 'agent-types', 'agents/ann/inbox'];
  for (const path of ['/v1/teams', ...lists.map((list) => `${team.path}/${list}`)]) {
    const { data: whole } = await muster.ok('GET', `${path}?limit=1000`);
    const pages = [await muster.ok('GET', `${path}?limit=2`)];
    while (pages.at(-1).nextCursor)
      pages.push(await muster.ok('GET', `${path}?limit=2&cursor=${pages.at(-1).nextCursor}`));
    expect(pages.length, path).toBeGreaterThan(1);
    expect(pages.length, path).toBe(Math.ceil(whole.length / 2));
    expect(
      pages.flatMap(({ data }) => data),
      path,
    ).toEqual(whole);
  }
  expect((await team.list('/tasks')).map(({ subject }) => subject)).toEqual(['A', 'B', 'C', 'D']);
  expect((await team.get('/events?after=3&limit=2')).data.map(({ seq }) => seq)).toEqual([4, 5]);
});

describe('an idempotency key', () => {
  const keyed = (key) => ({ 'idempotency-key': key });

  test('makes concurrent repeats one change with one answer, however the JSON is laid out', async () => {
    const [team, other] = [await muster.team(), await muster.team()];
    const bodies = ['{"subject":"A","metadata":{"a":1,"b":2}}', '{ "metadata": {"b":2,"a":1}, "subject": "A" }'];
    const answers = await times(8, (index) => team.request('POST', '/tasks', bodies[index % 2], keyed('one')));
    const tasks = await team.list('/tasks');
    expect(answers.map(({ status, body }) => [status, [body]])).toEqual(Array(8).fill([201, tasks]));
    expect(await team.request('POST', '/tasks', { subject: 'B' }, keyed('one'))).toMatchObject(
      problem(409, 'idempotency_mismatch'),
    );
    expect((await other.request('POST', '/tasks', { subject: 'B' }, keyed('one'))).body.subject).toBe('B');
  });

  test.each([undefined, 'keyed'])('makes one team of concurrent repeats (name: %s)', async (name) => {
    const description = `Made once, as ${name}`;
    const answers = await times(4, () =>
      muster.request('POST', '/v1/teams', { name, description }, keyed(description)),
    );
    const made = (await muster.ok('GET', '/v1/teams?limit=1000')).data.filter(
      (team) => team.description === description,
    );
    expect(answers.map(({ status, body }) => [status, [body.id]])).toEqual(
      Array(4).fill([201, made.map(({ id }) => id)]),
    );
  });

  test('repeats an empty answer, and is not used up by a refusal', async () => {
    const team = await muster.team();
    const claim = (key) => team.request('POST', '/tasks/claim', { owner: 'ann' }, keyed(key));
    expect((await claim('first')).status).toBe(404);
    await team.post('/agents', { name: 'ann', external: true });
    expect((await claim('first')).status).toBe(204);
    await team.post('/tasks', { subject: 'A' });
    expect((await claim('first')).status).toBe(204);
    expect((await claim('second')).status).toBe(200);
  });
});

describe('external members', () => {
  test('that claim at once never get the same task, or a blocked one', async () => {
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    const team = await teamWith(...names);
    for (const subject of ['A', 'B', 'C']) await team.post('/tasks', { subject });
    await team.post('/tasks', { subject: 'D', blockedBy: ['1'] });
    const claim = (owner, taskId) => team.request('POST', '/tasks/claim', { owner, taskId });
    const answers = await Promise.all(names.map((name) => claim(name)));
    expect(answers.map(({ status, body }) => `${status} ${body.id}`).sort()).toEqual([
      '200 1',
      '200 2',
      '200 3',
      ...Array(3).fill('204 undefined'),
    ]);
    expect(await team.get()).toMatchObject({ status: 'waiting', reason: 'external' });

    const free = names[answers.findIndex(({ status }) => status === 204)];
    expect(await claim(free, '1')).toMatchObject(problem(409, 'task_taken'));
    expect(await claim(free, '4')).toMatchObject(problem(409, 'task_blocked'));
    expect(await team.request('PATCH', '/tasks/1', { addBlockedBy: ['4'] })).toMatchObject({ status: 409 });
    expect(await team.request('PATCH', '/tasks/1', { status: 'completed', version: 0 })).toMatchObject(
      problem(409, 'stale_version'),
    );
    const waiting = team.get('/tasks/1?wait=100');
    await team.patch('/tasks/1', { status: 'completed', result: 'Did it.' });
    expect(await waiting).toMatchObject({ status: 'completed', result: 'Did it.', blocks: ['4'] });
    expect((await claim(free)).body).toMatchObject({ id: '4', owner: free, status: 'in_progress' });
  });

  test('keep their mail until they acknowledge it, and can wait for more', async () => {
    const team = await teamWith('ann', 'bob');
    expect(await team.get('/agents/ann/inbox?wait=0.05')).toEqual({ data: [], nextCursor: null });
    const waiting = team.get('/agents/ann/inbox?wait=100');
    const first = await team.post('/messages', { to: 'ann', content: 'One' });
    expect((await waiting).data).toMatchObject([{ id: first.id, from: 'user', content: 'One', deliveredAt: null }]);
    await team.post('/messages', { from: 'bob', to: '*', content: 'Two' });
    const unread = async () => (await team.list('/agents/ann/inbox')).map(({ content }) => content);
    expect(await unread()).toEqual(['One', 'Two']);

    const ack = (name) => team.request('POST', `/agents/${name}/inbox/ack`, { ids: [first.id] });
    expect((await ack('bob')).status).toBe(404);
    expect([(await ack('ann')).body, (await ack('ann')).body]).toEqual([{ acknowledged: 1 }, { acknowledged: 0 }]);
    expect(await unread()).toEqual(['Two']);
    await team.post('/agents/ann/stop');
    expect(await team.request('POST', '/messages', { to: 'ann', content: 'Three' })).toMatchObject(
      problem(409, 'agent_ended'),
    );
  });
});

test('a team at work is deleted only by force, which ends every wait on it', async () => {
  const team = await muster.team({ scripts: { 'team-lead': [never] } });
  const request = await team.reaches('team-lead', 0);
  const waiting = team.request('GET', '/agents/user/inbox?wait=100');
  expect((await team.get('?wait=0.05')).status).toBe('running');
  expect(await team.request('DELETE', '')).toMatchObject(problem(409, 'team_active', 'team-lead'));
  expect((await team.request('DELETE', '?force=true')).status).toBe(204);
  expect(await waiting).toMatchObject(problem(404, 'team_not_found'));
  await request.closed;
  expect(await muster.ok('POST', '/v1/teams', { name: team.name })).toMatchObject({
    status: 'idle',
    head: expect.any(String),
  });
});

test("a team's work shows in its transcripts, diffs and report, in the shapes that /openapi.json gives", async () => {
  const written = gate();
  const team = await muster.team({
    files: { 'README.md': 'A project\n' },
    verify: 'test -e README.md',
    env: { SECRET: 'not-to-be-read-back' },
    scripts: {
      'task-1': [[write('new.txt', 'new\n')], written.hold('Added it.')],
      'task-2': [[setTask(2, 'failed', { result: 'No <b>way</b>, @someone' })], 'Gave up.'],
    },
  });
  await team.post('/tasks', { subject: 'Add a file', agentType: 'general-purpose' });
  await written.reached;
  const files = [{ path: 'new.txt', additions: 1, deletions: 0 }];
  expect(await team.get('/agents/task-1/diff')).toMatchObject({
    files,
    patch: expect.stringContaining('+new'),
  });
  expect((await team.get('/diff')).files).toEqual([]);
  const waiting = team.get('/agents/task-1?wait=100');
  written.open();
  expect(await waiting).toMatchObject({ status: 'completed', result: 'Added it.' });
  await team.post('/tasks', { subject: '# Do the impossible', agentType: 'general-purpose' });
  await team.post('/messages', { to: 'user', content: 'Look at this' });
  const { head } = await team.rests('stalled');

  expect(await team.get('/diff')).toMatchObject({ files, head });
  expect((await team.get('/agents/task-1/diff')).files).toEqual([]);
  const turns = await team.list('/agents/task-1/transcript');
  expect(turns.map(({ role }) => role)).toEqual(['user', 'assistant', 'user', 'assistant']);
  expect(turns[1].content.at(-1)).toMatchObject({ type: 'tool_use', name: 'Write' });
  expect(await team.get('/agents/task-1/transcript?limit=2&cursor=1')).toEqual({
    data: turns.slice(1, 3),
    nextCursor: '3',
  });

  const report = await team.get('/report');
  expect(report).toMatchObject({
    files,
    landed: [{ taskId: '1', commit: head, verified: true }],
    verification: { command: 'test -e README.md', passed: true },
    tasks: [{ status: 'completed' }, { status: 'failed' }],
    needsAttention: [expect.stringContaining('stalled'), expect.stringContaining('Look at this')],
  });
  expect(report.markdown).toContain('- Task 2, \\# Do the impossible: No \\<b\\>way\\</b\\>, `@someone`');
  expect(report.markdown).toContain(`$${report.team.costUsd.toFixed(4)} for ${report.team.turns} model turns`);
  expect(await team.get('/report?format=markdown')).toBe(report.markdown);
  expect((await team.request('GET', '/report', undefined, { accept: 'text/markdown' })).body).toBe(report.markdown);

  const document = await muster.ok('GET', '/openapi.json');
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(document, 'api');
  const client = new Client({ url: muster.url, token: TOKEN });
  for (const [operation, { path }] of Object.entries(API).filter(([, { method }]) => method === 'GET')) {
    // This team has no approval, schedule or the like to ask for by id.
    if (/\{(?!team\}|agent\})/.test(path.replace('tasks/{id}', ''))) continue;
    const answer = await client.call(operation, { team: team.name, agent: 'task-1', id: '1' });
    const validate = ajv.compile({
      $ref: `api#/paths/${encodeURIComponent(path.replaceAll('/', '~1'))}/get/responses/200/content/application~1json/schema`,
    });
    expect(validate(answer) ? [] : validate.errors, operation).toEqual([]);
    expect(JSON.stringify(answer), operation).not.toContain('not-to-be-read-back');
  }
  await expect(client.call('getTeam', { team: 'nobody' })).rejects.toThrow(ApiError);
});

test('/openapi.json describes every route, with its parameters and valid schemas', async () => {
  const { openapi, paths, components } = await muster.ok('GET', '/openapi.json');
  expect(openapi).toBe('3.1.0');
  for (const { method, path, body } of [...Object.values(API), API_STREAM]) {
    const { parameters = [], requestBody, security } = paths[path][method.toLowerCase()];
    const inPath = parameters
      .filter((parameter) => parameter.in === 'path' && parameter.required)
      .map(({ name }) => `{${name}}`);
    expect(inPath, path).toEqual(path.match(/\{\w+\}/g) ?? []);
    expect([Boolean(requestBody), security], path).toEqual([Boolean(body), [{ token: [] }]]);
  }
  expect(Object.keys(paths)).toEqual(
    expect.arrayContaining(['/metrics', '/git/{team}/info/refs', '/git/{team}/git-upload-pack']),
  );
  const ajv = new Ajv2020();
  for (const [name, schema] of Object.entries(components.schemas))
    expect(ajv.validateSchema(schema) ? [] : ajv.errors, name).toEqual([]);
  const references = [
    ...JSON.stringify({ paths, components }).matchAll(/"\$ref":"#\/components\/schemas\/([^"]+)"/g),
  ].map(([, name]) => name);
  expect(Object.keys(components.schemas)).toEqual(expect.arrayContaining([...references, 'Team', 'Problem']));
});
