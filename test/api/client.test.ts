import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { ApiError, Client, ConnectionError } from 'muster';
import { expect, onTestFinished, test } from 'vitest';
import { TOKEN } from '../support/deployment.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { hire, send } from '../support/members.ts';
import { Relay } from '../support/relay.ts';
import { mint } from '../support/tokens.ts';

const ROOT = resolve(import.meta.dirname, '../..');
const muster = sharedMuster();

async function behindRelay() {
  const relay = await new Relay().start(muster.url);
  onTestFinished(() => relay.close());
  return { relay, client: new Client({ url: relay.url, token: TOKEN }) };
}

async function collect(items, isLast = () => false) {
  const all = [];
  for await (const item of items) if (all.push(item) && isLast(item)) break;
  return all;
}

const atOnce = (client) => async () => client;

test('a list is read across pages, from a cursor, and bad arguments are named', async () => {
  const { name: team } = await muster.team();
  const client = new Client({ url: `${muster.url}/`, token: `${TOKEN}\n` });
  for (const subject of 'abcde') await client.call('createTask', { team, body: { subject } });
  const subjects = async (query) => (await collect(client.list('listTasks', { team, query }))).map((t) => t.subject);
  expect(await subjects({ limit: 2 })).toEqual([...'abcde']);
  expect(await subjects({ limit: 1, cursor: '3' })).toEqual([...'de']);

  await expect(client.call('deleteTeam', { team: '..' })).rejects.toThrow('needs a name for {team}');
  await expect(client.call('getTeams', {})).rejects.toThrow('no operation "getTeams"');
  expect(() => new Client({ url: 'localhost:7420', token: TOKEN })).toThrow('is not a URL');
});

test("a process's first call fails, and does not hang, when its connection is closed at once", async () => {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const program = `import { Client } from 'muster';
    import { fetch } from 'undici';
    const client = new Client({ url: 'http://127.0.0.1:${server.address().port}', fetch });
    await client.readiness().catch((error) => console.log(error.message));`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], { cwd: ROOT });
  expect(stdout).toContain('Could not reach Muster');

  const env = { MUSTER_URL: `http://127.0.0.1:${server.address().port}`, MUSTER_TOKEN: TOKEN };
  const command = promisify(execFile)(process.execPath, ['bin/muster.js', 'teams'], { cwd: ROOT, env });
  await expect(command).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining('Could not reach Muster') });
});

test('a stream that is cut in the middle of frames has no gap and no repeat', async () => {
  const team = await muster.team();
  await hire(team, 'ann', { external: true });
  for (let count = 0; count < 12; count++) await send(team, 'ann', '🙂é'.repeat(200));
  const events = await team.list('/events');
  const { relay, client } = await behindRelay();
  relay.cutAfter = 5_001;
  const states = [];
  const stream = client.stream(team.name, { reconnect: atOnce(client), onState: ({ status }) => states.push(status) });
  expect(await collect(stream, ({ seq }) => seq === events.length)).toEqual(events);
  expect(states.join(' ')).toMatch(/^connecting open( (reconnecting )+open){3,} closed$/);
});

test('a stream backs off while the server is away, replaces a silent connection, and ends with its signal', async () => {
  const team = await muster.team();
  const { lastSeq } = await team.get();
  const { relay, client } = await behindRelay();
  relay.isDown = true;
  const [failures, stop] = [[], new AbortController()];
  const onState = (state) => {
    if (state.status === 'reconnecting') failures.push(state);
    if (state.attempt === 2) relay.isDown = false;
  };
  const stream = client.stream(team.name, { after: lastSeq - 1, silenceMs: 700, signal: stop.signal, onState });
  expect((await stream.next()).value.seq).toBe(lastSeq);
  expect(failures.slice(0, 2)).toMatchObject(
    [1, 2].map((attempt) => ({ attempt, error: expect.any(ConnectionError) })),
  );

  relay.freeze();
  failures.length = 0;
  await team.post('/tasks', { subject: 'Meanwhile' });
  expect((await stream.next()).value).toMatchObject({ seq: lastSeq + 1, type: 'task.created' });
  expect(failures[0]).toMatchObject({ attempt: 1, error: { message: expect.stringContaining('silent for 0.7 s') } });
  stop.abort();
  expect(await stream.next()).toEqual({ done: true, value: undefined });
});

test('a stream ends when its token is revoked, its team is deleted, or another team takes the name', async () => {
  const team = await muster.team();
  const scoped = await mint(muster, { team: team.name });
  const opened = async (token) => {
    const stream = new Client({ url: muster.url, token }).stream(team.name);
    await stream.next();
    return () => collect(stream).catch((error) => error instanceof ApiError && error.problem);
  };
  const [revoked, deleted, replaced] = await Promise.all([scoped.token, TOKEN, TOKEN].map(opened));
  await scoped.revoke();
  expect(await revoked()).toMatchObject({ status: 401 });
  await team.request('DELETE', '');
  expect(await deleted()).toMatchObject({ status: 404 });
  await muster.team({ name: team.name });
  expect(await replaced()).toMatchObject({ status: 404, detail: expect.stringContaining('taken its name') });
});

test('the built client loads nothing but itself, and its types reach a project that depends on it', () => {
  const built = join(ROOT, 'dist/client');
  const code = readdirSync(built).flatMap((name) =>
    name.endsWith('.js') ? readFileSync(join(built, name), 'utf8') : [],
  );
  const imported = [...code.join('\n').matchAll(/ from ['"](.+)['"]/g)].map(([, target]) => target);
  expect(new Set(imported.map((target) => target.slice(0, 2)))).toEqual(new Set(['./']));

  const project = muster.path('project');
  mkdirSync(join(project, 'node_modules'), { recursive: true });
  symlinkSync(ROOT, join(project, 'node_modules/muster'));
  const example = /```ts\n(.+?)```/s.exec(readFileSync(join(ROOT, 'docs/api.md'), 'utf8'))[1];
  const misuse = "// @ts-expect-error\nawait client.call('createTask', { team, body: { title: 'x' } });";
  writeFileSync(join(project, 'main.mts'), `declare const token: string;\n${example}\n${misuse}\n`);
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext'];
  expect(execFileSync('tsc', [...flags, 'main.mts'], { cwd: project, encoding: 'utf8' })).toBe('');
});
