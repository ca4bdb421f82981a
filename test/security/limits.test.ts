import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import postgres from 'postgres';
import { expect, test } from 'vitest';
import { LIMITS } from '../../schema/basics/limits.ts';
import { RequestRate } from '../../server/access/rate.ts';
import { TOKEN } from '../support/deployment.ts';
import { useMuster } from '../support/fixtures.ts';
import { hire } from '../support/members.ts';
import { openRequest } from '../support/raw-http.ts';
import { mint, openSocket } from '../support/tokens.ts';

const muster = useMuster({ env: { MUSTER_RATE_LIMIT: '60', MUSTER_STREAM_LIMIT: '2' } });

const naming = (status, code, limit) => ({ status, body: { code, detail: expect.stringContaining(`${limit} `) } });

test("a token's streams and waits are bounded, and one that ends makes room", async () => {
  const team = await muster.team();
  const [token, other] = [await mint(muster, { team: team.name }), await mint(muster, { team: team.name })];
  const first = await openSocket(muster, team, token.token);
  await openRequest(`${muster.url}${team.path}/stream`, { headers: token.headers });
  const full = naming(429, 'too_many_streams', 2);
  expect(await openSocket(muster, team, token.token)).toMatchObject(full);
  expect(await token.request('GET', '/stream')).toMatchObject(full);
  expect(await token.request('GET', '/agents/user/inbox?wait=600')).toMatchObject(full);
  expect((await token.request('GET', '/agents/user/inbox')).status).toBe(200);
  expect((await openSocket(muster, team, other.token)).status).toBe(101);

  first.socket.close();
  await first.closed;
  const waitBriefly = async () => (await token.request('GET', '/agents/user/inbox?wait=0.01')).status;
  await expect.poll(waitBriefly, { timeout: 10_000, interval: 500 }).toBe(200);
  expect(await waitBriefly()).toBe(200);
});

test('a frame past the limit closes its socket, and says why', async () => {
  const { socket, next, closed } = await openSocket(muster, await muster.team(), TOKEN);
  const frame = JSON.stringify({ id: 1, type: 'message.send', data: { to: 'user', content: 'Hello' } });
  socket.send(frame.padEnd(LIMITS.bodyBytes));
  expect(await next(({ id }) => id === 1)).toMatchObject({ ok: true });
  socket.send(frame.padEnd(LIMITS.bodyBytes + 1));
  expect(await closed).toEqual({ code: 1009, reason: expect.stringContaining(`${LIMITS.bodyBytes} bytes`) });
});

test('metadata is bounded in depth, and in the size that changes add up to', async () => {
  const team = await muster.team();
  const nested = (depth) => (depth === 0 ? 1 : { a: nested(depth - 1) });
  const post = (metadata) => team.request('POST', '/tasks', { subject: 'A', metadata });
  expect(await post(nested(LIMITS.jsonDepth + 1))).toMatchObject(naming(400, 'invalid_request', LIMITS.jsonDepth));
  const half = 'x'.repeat(LIMITS.metadataChars / 2);
  expect((await post({ ...nested(LIMITS.jsonDepth), first: half })).status).toBe(201);
  const tooLarge = naming(413, 'too_large', LIMITS.metadataChars);
  expect(await post({ first: half, second: half })).toMatchObject(tooLarge);
  expect(await team.request('PATCH', '/tasks/1', { metadata: { second: half } })).toMatchObject(tooLarge);
  expect((await team.request('PATCH', '/tasks/1', { metadata: { first: null, second: half } })).status).toBe(200);
});

test('what goes to another program is measured in bytes, as the system does', async () => {
  const make = (length) => muster.request('POST', '/v1/teams', { repo: muster.repo(), baseRef: 'é'.repeat(length) });
  expect(await make(LIMITS.argumentBytes)).toMatchObject(naming(413, 'too_large', LIMITS.argumentBytes));
  expect(await make(LIMITS.argumentBytes / 2)).toMatchObject({ status: 400, body: { code: 'invalid_repo' } });
});

test("requests and socket commands share a token's rate, which holds up no other token", async () => {
  const team = await muster.team();
  const token = await mint(muster, { team: team.name });
  const { command } = await openSocket(muster, team, token.token);
  const answers = await Promise.all(Array.from({ length: 60 }, () => token.request('GET', '')));
  const refused = answers.filter(({ status }) => status !== 200);
  expect(refused).toMatchObject([naming(429, 'rate_limited', 60)]);
  expect(Number(refused[0].headers.get('retry-after'))).toBeGreaterThan(0);
  expect(await command('message.send', { to: 'user', content: 'A' })).toMatchObject({
    error: { code: 'rate_limited' },
  });
  expect((await team.request('GET', '')).status).toBe(200);
});

test('a spent rate comes back after a minute', () => {
  const rate = new RequestRate(1);
  rate.count({ tokenId: 1 }, 0);
  expect(() => rate.count({ tokenId: 1 }, 59_000)).toThrow('in 1 s');
  expect(() => rate.count({ tokenId: 1 }, 60_000)).not.toThrow();
});

/** Changes the database while the server is stopped. */
async function restartAfter(statement) {
  await muster.server.kill('SIGTERM');
  if (muster.isCluster) {
    const sql = postgres(muster.env.MUSTER_DATABASE_URL, { max: 1 });
    await sql.unsafe(statement).finally(() => sql.end());
  } else {
    const db = new PGlite(join(muster.dataDir, 'db'));
    await db.exec(statement).finally(() => db.close());
  }
  muster.server = await muster.serve({ args: ['--no-worker'] });
}

test('a team takes tasks and members up to the limits', async () => {
  const team = await muster.team();
  const { id } = await team.get();
  await restartAfter(`
    update muster.teams set last_task_id = ${LIMITS.tasks - 1}, last_seq = ${LIMITS.members} where id = '${id}';
    insert into muster.agents
      select copy.* from muster.agents original, generate_series(2, ${LIMITS.members - 1}) n,
        json_populate_record(original, json_build_object('id', 1000000 + n, 'name', 'copy-' || n)) copy
      where original.team_id = '${id}'`);
  await team.post('/tasks', { subject: 'The last' });
  expect(await team.request('POST', '/tasks', { subject: 'A' })).toMatchObject(
    naming(409, 'limit_reached', LIMITS.tasks),
  );
  await hire(team, 'last', { external: true });
  expect(await team.request('POST', '/agents', {})).toMatchObject(naming(409, 'limit_reached', LIMITS.members));
});

test("the admin's spent rate does not throttle workers' git traffic", async () => {
  const team = await muster.team();
  const answers = await Promise.all(Array.from({ length: 61 }, () => team.request('GET', '')));
  expect(answers.map(({ status }) => status)).toContain(429);
  expect((await muster.request('GET', `/git/${team.name}/info/refs?service=git-upload-pack`)).status).toBe(200);
});
