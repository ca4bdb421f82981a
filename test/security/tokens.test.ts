import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import postgres from 'postgres';
import { describe, expect, test } from 'vitest';
import { API } from '../../schema/api/routes/index.ts';
import { TOKEN } from '../support/deployment.ts';
import { useMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { hire, problem, send } from '../support/members.ts';
import { mail, write } from '../support/model.ts';
import { openRequest, readSse } from '../support/raw-http.ts';
import { mint, openSocket } from '../support/tokens.ts';

const PAGE = 'https://board.example';
const muster = useMuster({ env: { MUSTER_ALLOWED_ORIGINS: `http://localhost:5173, ${PAGE}/` } });

const FORBIDDEN = problem(403, 'forbidden');
const UNAUTHORIZED = problem(401, 'unauthorized');

async function teamOfTwo(fields) {
  const team = await muster.team(fields);
  for (const name of ['ann', 'bob']) await hire(team, name, { external: true });
  const [whole, ann] = [
    await mint(muster, { team: team.name }),
    await mint(muster, { team: team.name, member: 'ann' }),
  ];
  return { team, whole, ann };
}

async function expectStatuses(token, cases) {
  for (const [status, method, path, body] of cases) {
    const response = await token.request(method, path, body);
    expect(response.status, `${method} ${path} ${JSON.stringify(body)}: ${response.body.detail}`).toBe(status);
  }
}

async function isStored(text) {
  if (!muster.isCluster) {
    const log = join(muster.dataDir, 'db');
    const files = readdirSync(log, { recursive: true }).filter((name) => name.includes('pg_wal/'));
    return files.some((name) => statSync(join(log, name)).isFile() && readFileSync(join(log, name)).includes(text));
  }
  const sql = postgres(muster.env.MUSTER_DATABASE_URL, { max: 1 });
  const rows = await sql`select t::text from muster.tokens t union all select k::text from muster.idempotency_keys k`;
  await sql.end();
  return JSON.stringify(rows).includes(text);
}

describe('making and revoking', () => {
  test('a secret is shown to the request that made it and to its repeats, and is stored nowhere', async () => {
    const team = await muster.team();
    const make = (body) => muster.request('POST', '/v1/tokens', body, { 'idempotency-key': 'first' });
    const [made, ...repeats] = await Promise.all([1, 2, 3].map(() => make({ team: team.name })));
    expect(made).toMatchObject({ status: 201, body: { team: team.name, member: null, readOnly: false } });
    expect(repeats.map(({ body }) => body)).toEqual([made.body, made.body]);
    expect(await make({ readOnly: true })).toMatchObject(problem(409, 'idempotency_mismatch'));

    const { token, ...listed } = made.body;
    const list = async () => (await muster.ok('GET', '/v1/tokens')).data.filter((each) => each.team === team.name);
    expect(await list()).toEqual([listed]);
    expect([await isStored(createHash('sha256').update(token).digest('hex')), await isStored(token)]).toEqual([
      true,
      false,
    ]);

    await muster.ok('DELETE', `/v1/tokens/${listed.id}`);
    await make({ team: team.name });
    expect(await list()).toEqual([]);
    expect(await team.request('GET', '', undefined, { authorization: `Bearer ${token}` })).toMatchObject(UNAUTHORIZED);
    await expectStatuses(muster, [
      [404, 'DELETE', `/v1/tokens/${listed.id}`],
      [400, 'POST', '/v1/tokens', { member: 'user' }],
      [404, 'POST', '/v1/tokens', { team: 'nowhere' }],
      [404, 'POST', '/v1/tokens', { team: team.name, member: 'nobody' }],
    ]);
  });

  test("revoking ends the token's socket, event stream and wait, on every server, and no one else's", async () => {
    const { team, whole, ann } = await teamOfTwo();
    const first = muster.url;
    const other = muster.isCluster ? await muster.serve({ args: ['--no-worker'], env: { MUSTER_PORT: '0' } }) : muster;
    const { url } = other;
    muster.url = first;
    const wait = fetch(`${url}${team.path}/agents/ann/inbox?wait=600`, { headers: ann.headers });
    const [revoked, kept] = [
      await openSocket(muster, team, ann.token, { url }),
      await openSocket(muster, team, whole.token),
    ];
    const events = readSse(await openRequest(`${url}${team.path}/stream`, { headers: ann.headers }));

    await ann.revoke();
    expect(await revoked.closed).toEqual({ code: 1008, reason: 'The token has been revoked.' });
    expect((await wait).status).toBe(401);
    expect(await events).not.toEqual([]);
    expect(await openSocket(muster, team, ann.token)).toMatchObject(UNAUTHORIZED);
    expect(await kept.command('message.send', { to: 'bob', content: 'Still here' })).toMatchObject({ ok: true });
  });

  test('a token dies with its team, and does not pass to a new one of that name', async () => {
    const { team, whole } = await teamOfTwo();
    expect((await whole.request('GET', '')).status).toBe(200);
    await team.request('DELETE', '');
    await muster.team({ name: team.name });
    expect(await whole.request('GET', '')).toMatchObject(UNAUTHORIZED);
  });

  test('muster token prints the admin token, and makes, lists and revokes others', async () => {
    const team = await muster.team();
    const run = (...args) => muster.cli(['token', ...args], { env: { MUSTER_URL: muster.url } }).exited;
    const create = (...flags) => run('create', '--read-only', ...flags);
    const [admin, asJson, made, other] = await Promise.all([
      run(),
      run('--json'),
      create('--team', team.name),
      create('--json'),
    ]);
    expect(JSON.parse(other.stdout)).toMatchObject({ team: null, readOnly: true });
    expect(JSON.parse(asJson.stdout)).toEqual({ token: TOKEN });
    expect(admin).toMatchObject({ code: 0, stdout: `${TOKEN}\n` });
    const read = () => team.request('GET', '', undefined, { authorization: `Bearer ${made.stdout.trim()}` });
    expect((await read()).status).toBe(200);
    const [, id] = new RegExp(`^(\\d+)\\t.*\\tteam ${team.name}, read-only$`, 'm').exec((await run('list')).stdout);
    expect((await run('revoke', id)).code).toBe(0);
    expect(await read()).toMatchObject(UNAUTHORIZED);
  });
});

describe('scopes', () => {
  test('no route lets a token into another team, or a read-only one change anything', async () => {
    const [{ team, whole }, other] = [await teamOfTwo(), await muster.team()];
    const reader = await mint(muster, { team: team.name, readOnly: true });
    for (const { method, path, access } of [
      ...Object.values(API),
      { method: 'GET', path: '/v1/teams/{team}/stream' },
    ]) {
      const at = (name) =>
        path
          .replace('{team}', name)
          .replace('{agent}', 'user')
          .replace(/\{\w+\}/, '1');
      if (path.includes('{team}'))
        for (const name of [other.name, 'nowhere'])
          expect(await whole.request(method, at(name)), path).toMatchObject(FORBIDDEN);
      if (path.endsWith('/stream') || !path.includes('{team}')) continue;
      expect((await reader.request(method, at(team.name))).status === 403, `${method} ${path}`).toBe(
        method !== 'GET' || access === 'admin' || access === 'person',
      );
    }
    expect((await whole.request('GET', '/v1/teams')).body).toMatchObject({
      data: [{ name: team.name }],
      nextCursor: null,
    });
    expect(await openSocket(muster, other, whole.token)).toMatchObject(FORBIDDEN);
    const { command } = await openSocket(muster, team, reader.token);
    expect(await command('message.send', { to: 'ann', content: 'Hello' })).toMatchObject({
      error: { code: 'forbidden' },
    });
  });

  test('only the admin makes teams and tokens, changes settings, and widens what an agent may do', async () => {
    const { team, whole } = await teamOfTwo({ permissionMode: 'default', maxTurns: 5, files: { a: 'a' } });
    const everywhere = await mint(muster);
    for (const token of [whole, everywhere]) {
      await expectStatuses(token, [
        [403, 'POST', '/v1/teams', {}],
        [403, 'POST', '/v1/tokens', { team: team.name }],
        [403, 'GET', '/v1/tokens'],
        [403, 'DELETE', `/v1/tokens/${token.id}`],
        [403, 'PATCH', team.path, { permissionMode: 'bypassPermissions' }],
        [403, 'DELETE', team.path],
        [403, 'POST', `${team.path}/sync`, { ref: 'main' }],
        [200, 'POST', `${team.path}/sync`],
        [403, 'POST', `${team.path}/agents`, { permissionMode: 'acceptEdits' }],
        [403, 'POST', `${team.path}/agents`, { maxTurns: 6 }],
        [201, 'POST', `${team.path}/agents`, { permissionMode: 'plan', maxTurns: 5 }],
        [200, 'POST', `${team.path}/pause`],
        [token === whole ? 403 : 200, 'GET', '/v1/workers'],
      ]);
    }
    await hire(team, 'trusted', { permissionMode: 'bypassPermissions' });
    await whole.request('POST', '/agents', { name: 'equal', permissionMode: 'default' });
    await team.patch('', { permissionMode: 'dontAsk' });
    expect((await team.get('/agents/equal')).permissionMode).toBe('dontAsk');
  });

  test("a member's token acts only as that member", async () => {
    const { team, ann } = await teamOfTwo();
    for (const owner of [undefined, 'bob', undefined]) await team.post('/tasks', { subject: 'Work', owner });
    const [toAnn, toBob] = [await send(team, 'ann', 'Hello'), await send(team, 'bob', 'Hello')];
    expect((await ann.request('POST', '/messages', { to: 'bob', content: 'Hello' })).body.from).toBe('ann');
    expect((await ann.request('PATCH', '/tasks/3', { status: 'in_progress' })).body.owner).toBe('ann');
    const { command } = await openSocket(muster, team, ann.token);
    const overSocket = (from) => command('message.send', { from, to: 'bob', content: 'Hello' });
    expect(await overSocket()).toMatchObject({ ok: true, data: { from: 'ann' } });
    expect(await overSocket('user')).toMatchObject({ ok: false, error: { code: 'forbidden' } });
    await expectStatuses(ann, [
      [403, 'POST', '/messages', { from: 'user', to: 'bob', content: 'Hello' }],
      [403, 'POST', '/messages', { type: 'shutdown_request', to: 'bob' }],
      [403, 'POST', '/tasks/claim', { owner: 'bob' }],
      [200, 'POST', '/tasks/claim', { owner: 'ann' }],
      [403, 'PATCH', '/tasks/2', { status: 'completed' }],
      [403, 'PATCH', '/tasks/2', { owner: 'ann' }],
      [403, 'PATCH', '/tasks/1', { owner: 'bob' }],
      [200, 'PATCH', '/tasks/1', { status: 'completed' }],
      [403, 'POST', '/tasks', { subject: 'More', owner: 'bob' }],
      [201, 'POST', '/tasks', { subject: 'More' }],
      [403, 'GET', '/agents/bob/inbox'],
      [200, 'GET', '/agents/ann/inbox'],
      [403, 'POST', '/agents/bob/inbox/ack', { ids: [toBob.id] }],
      [200, 'POST', '/agents/ann/inbox/ack', { ids: [toAnn.id] }],
      [403, 'POST', '/agents', { name: 'twin', external: true }],
      [403, 'POST', '/stop'],
      [403, 'POST', '/agents/bob/stop'],
      [200, 'POST', '/agents/ann/stop'],
      [409, 'PATCH', '/tasks/4', { status: 'deleted' }],
      [200, 'GET', '/tasks/4'],
    ]);
    const user = await mint(muster, { team: team.name, member: 'user' });
    await expectStatuses(user, [[200, 'POST', '/agents/bob/stop']]);
  });

  test("a member reads no one else's mail, on any route or stream, and its events still have no gap", async () => {
    const script = [
      { text: 'PRIVATE', calls: [mail('bob', 'PRIVATE'), mail('user', 'PRIVATE'), mail('ann', 'For Ann')] },
      'Done.',
    ];
    const { team, whole, ann } = await teamOfTwo({ scripts: { writer: script } });
    const live = await openSocket(muster, team, ann.token);
    await hire(team, 'writer', { prompt: 'Write.' });
    await team.get('/agents/writer?wait=100');
    await send(team, 'ann', 'The end');
    const isEnd = ({ data }) => data.content === 'The end';
    await live.next(isEnd);
    const replay = await readSse(
      await openRequest(`${muster.url}${team.path}/stream`, { headers: ann.headers }),
      isEnd,
    );
    const listed = (await ann.request('GET', '/events')).body.data;
    for (const frames of [live.frames, replay.map(({ frame }) => frame), listed]) {
      expect(JSON.stringify(frames)).not.toContain('PRIVATE');
      expect(JSON.stringify(frames)).toContain('For Ann');
      expect(frames.map(({ seq }) => seq)).toEqual(frames.map((_, index) => index + 1));
    }

    const quoting = async (token) => {
      const paths = Object.values(API).flatMap(({ method, path }) =>
        method === 'GET' && path.includes('{team}')
          ? ['bob', 'writer'].map((agent) => path.replace('{agent}', agent))
          : [],
      );
      const found = [];
      for (const path of new Set(paths)) {
        const { body } = await token.request('GET', path.replace('{team}', team.name).replace(/\{\w+\}/, '1'));
        if (JSON.stringify(body).includes('PRIVATE')) found.push(path.split('/').at(-1));
      }
      return found.sort();
    };
    expect(await quoting(whole)).toEqual(['events', 'inbox', 'messages', 'report', 'transcript']);
    expect(await quoting(ann)).toEqual([]);
    expect((await ann.request('GET', '/messages')).body.data.map(({ content }) => content)).toEqual([
      'For Ann',
      'The end',
    ]);
  });

  test('only the admin and the member user answer a permission request', async () => {
    const scripts = { writer: [[write('a.txt', 'a')], 'Done.'] };
    const { team, whole, ann } = await teamOfTwo({ permissionMode: 'default', scripts });
    await hire(team, 'writer', { prompt: 'Write.' });
    const { id } = (await team.event('approval.requested')).data;
    for (const token of [whole, ann, await mint(muster)]) {
      expect(await token.request('POST', `${team.path}/approvals/${id}`, { approve: true })).toMatchObject(FORBIDDEN);
      const { command } = await openSocket(muster, team, token.token);
      expect(await command('approval.answer', { id, approve: true })).toMatchObject({ error: { code: 'forbidden' } });
      const byMail = { type: 'plan_approval_response', from: 'user', to: 'writer', requestId: id, approve: true };
      expect(await token.request('POST', `${team.path}/messages`, byMail)).toMatchObject(FORBIDDEN);
    }
    await expectStatuses(whole, [[201, 'POST', '/messages', { to: 'writer', content: 'I approve.' }]]);
    const user = await mint(muster, { team: team.name, member: 'user' });
    expect(await user.request('POST', `/approvals/${id}`, { approve: true })).toMatchObject({
      status: 200,
      body: { status: 'approved', answeredBy: 'user' },
    });
    await team.get('/agents/writer?wait=100');
  });

  test("an idempotency key does not replay another token's answer", async () => {
    const { whole, ann } = await teamOfTwo();
    const post = async (token) =>
      (await token.request('POST', '/messages', { to: 'bob', content: 'Hello' }, { 'idempotency-key': 'k' })).body;
    const [first, second, repeat] = [await post(whole), await post(ann), await post(ann)];
    expect([first.from, second.from, repeat.id]).toEqual(['user', 'ann', second.id]);
  });
});

describe('the other doors', () => {
  test("git: a team's token fetches its team, and only the admin pushes", async () => {
    const [{ team, whole }, other] = [await teamOfTwo({ files: { a: 'a' } }), await muster.team()];
    const remote = (token, { name }) => `${muster.url.replace('//', `//git:${token}@`)}/git/${name}`;
    const clone = muster.path('clone');
    git(muster.dir, 'clone', '--quiet', '--branch', team.branch, remote(whole.token, team), clone);
    commitFiles(clone, { b: 'b' });
    const push = (token) => git(clone, 'push', remote(token, team), 'HEAD:refs/checkpoints/mine');
    expect(() => push(whole.token)).toThrow('403');
    const unannounced = await muster.request('POST', `/git/${team.name}/git-receive-pack`, '0000', whole.headers);
    expect(unannounced).toMatchObject(FORBIDDEN);
    const checkpoint = { ref: `refs/checkpoints/1/${crypto.randomUUID()}`, objects: [{ type: 'commit', base64: '' }] };
    const upload = (body, headers) => muster.request('POST', `/git/${team.name}/checkpoints`, body, headers);
    expect(await upload(checkpoint, whole.headers)).toMatchObject(FORBIDDEN);
    expect((await upload(checkpoint)).body.detail).toContain('must be a commit');
    expect((await upload({ ...checkpoint, ref: `refs/heads/${team.branch}` })).body.detail).toContain('ref');
    push(TOKEN);
    expect(() => git(clone, 'ls-remote', remote(whole.token, other))).toThrow('403');
    await whole.revoke();
    expect(() => git(clone, 'fetch')).toThrow('Authentication failed');
  });

  test('metrics need a token for all teams, and count teams, agents and requests', async () => {
    const { team, whole } = await teamOfTwo();
    const scraper = await mint(muster, { readOnly: true });
    expect((await fetch(`${muster.url}/metrics`)).status).toBe(401);
    expect(await whole.request('GET', '/metrics')).toMatchObject(FORBIDDEN);
    const series = [
      'muster_teams{status="stopped"}',
      'muster_agents{status="stopped"}',
      'muster_http_request_duration_seconds_count{method="POST",route="/v1/teams/:team/stop",status="200"}',
    ];
    const scrape = async () => {
      const { body } = await scraper.request('GET', '/metrics');
      expect(body).toMatch(/^process_resident_memory_bytes \d+$/m);
      expect(body).not.toContain(team.name);
      return series.map((name) => Number(body.split(`\n${name} `)[1]?.split('\n')[0] ?? 0));
    };
    const before = await scrape();
    await hire(team, 'idler');
    await team.post('/stop');
    expect(await scrape()).toEqual(before.map((count) => count + 1));
  });

  test("only the server's own pages and the allowed origins get in, over HTTP and WebSocket", async () => {
    const team = await muster.team();
    for (const origin of ['https://other.example', `${PAGE}.other.example`, 'http://localhost:5174', 'null']) {
      const response = await team.request('POST', '/tasks', { subject: 'A' }, { origin });
      expect(response).toMatchObject(FORBIDDEN);
      expect(response.headers.has('access-control-allow-origin')).toBe(false);
      expect((await openSocket(muster, team, TOKEN, { origin })).body.detail).toContain('MUSTER_ALLOWED_ORIGINS');
    }
    expect(await team.list('/tasks')).toEqual([]);
    for (const origin of [PAGE, 'http://localhost:5173', muster.url]) {
      expect((await openSocket(muster, team, TOKEN, { origin })).status).toBe(101);
      for (const [status, method, path, authorization] of [
        [204, 'OPTIONS', '/tasks', ''],
        [401, 'GET', '/tasks', ''],
        [200, 'GET', '/tasks', `Bearer ${TOKEN}`],
        [200, 'GET', '/stream', `Bearer ${TOKEN}`],
      ]) {
        const response = await openRequest(muster.url + team.path + path, {
          method,
          headers: { origin, authorization },
        });
        response.destroy();
        expect([response.statusCode, response.headers['access-control-allow-origin']]).toEqual([status, origin]);
        if (method === 'OPTIONS') expect(response.headers['access-control-allow-headers']).toContain('Authorization');
      }
    }
  });

  test('a repo, ref or name never becomes an option, a command or a path', async () => {
    const [repo, marker, program] = [muster.repo(), muster.path('marker'), muster.path('program')];
    writeFileSync(program, `#!/bin/sh\ntouch ${marker}\n`, { mode: 0o755 });
    const options = [`--upload-pack=${program}`, `--output=${marker}`, `-u${program}`, `$(${program})`, `; ${program}`];
    const refuses = async (path, body) =>
      expect((await muster.request('POST', path, body)).status, JSON.stringify(body)).toBe(400);

    for (const bad of [
      ...options,
      `ext::${program}`,
      'fd::0',
      `ssh://-oProxyCommand=${program}`,
      '../data',
      `file://${marker}`,
    ])
      await refuses('/v1/teams', { repo: bad });
    for (const source of [repo, `file://${repo}`]) {
      const team = await muster.team({ repo: source, baseRef: 'main' });
      for (const ref of [...options, 'main:refs/heads/planted', '../../HEAD', 'refs/heads/*']) {
        await refuses('/v1/teams', { repo: source, baseRef: ref });
        await refuses(`${team.path}/sync`, { ref });
      }
    }
    for (const name of ['..', '../marker', marker, 'a.lock', 'a\nb']) await refuses('/v1/teams', { name });
    for (const path of ['..%2F..%2Fdb', '%2e%2e%2fhubs'])
      expect((await muster.request('GET', `/git/${path}/info/refs?service=git-upload-pack`)).status).toBe(404);

    const scripts = { '--force': [[write('a.txt', 'a')], 'Done.'] };
    const dashed = await muster.team({ name: '--help', repo, scripts });
    await hire(dashed, '--force', { prompt: 'Write.' });
    await dashed.rests();
    expect(dashed.show('a.txt')).toBe('a');
    expect(existsSync(marker)).toBe(false);
    // The marker does appear when git takes such a value as an option.
    git(repo, 'ls-remote', '--upload-pack', `${program}; git-upload-pack`, repo);
    expect(existsSync(marker)).toBe(true);
  });
});
