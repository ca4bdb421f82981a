// Who holds a data directory, and how commands find, start and hand over a daemon.
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { TEST_CLUSTER } from '../support/deployment.ts';
import { ownMuster } from '../support/fixtures.ts';
import { git } from '../support/git.ts';
import { gate, write } from '../support/model.ts';

const embedded = test.skipIf(TEST_CLUSTER);
const cluster = test.skipIf(!TEST_CLUSTER);

embedded('one daemon holds a data directory, and a killed one leaves its data and token but no lock', async () => {
  const muster = await ownMuster({ env: { MUSTER_TOKEN: undefined } });
  const first = await muster.serve();
  const tokenFile = join(muster.dataDir, 'token');
  expect(statSync(tokenFile).mode & 0o777).toBe(0o600);
  const headers = { authorization: `Bearer ${readFileSync(tokenFile, 'utf8').trim()}`, 'idempotency-key': 'k' };
  const made = await muster.request('POST', '/v1/teams', { name: 'kept' }, headers);
  expect(made.status).toBe(201);
  expect(await muster.cli(['serve']).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`holds ${muster.dataDir}`),
  });

  await first.kill();
  const second = await muster.serve();
  expect(await muster.request('POST', '/v1/teams', { name: 'kept' }, headers)).toMatchObject({
    status: 201,
    body: made.body,
  });
  expect((await second.kill('SIGTERM')).code).toBe(0);
});

cluster('processes that start at once on an empty database all come up, and work together', async () => {
  const muster = await ownMuster();
  const servers = Promise.all([muster.serve({ args: ['--no-worker'] }), muster.serve({ args: ['--no-worker'] })]);
  const [[one, other]] = await Promise.all([
    servers,
    ...[1, 2].map(() => muster.startWorker({ MUSTER_DATA_DIR: muster.dataDir })),
  ]);
  muster.url = one.url;
  const team = await muster.team({ scripts: { 'team-lead': ['Done.'] } });
  await (await team.watch(0, other.url)).next(
    ({ type, data }) => type === 'team.status' && data.status === 'completed',
  );
  expect((await muster.ok('GET', '/v1/workers')).data).toHaveLength(2);
  expect(muster.takeFaults()).toEqual([]);
});

test('with no key and no daemon, run says what to set and starts nothing', async () => {
  const muster = await ownMuster({ env: { ANTHROPIC_API_KEY: undefined } });
  // The address of a dead daemon, where something else now answers.
  const stranger = createServer((_, response) => response.end('{"status":"ok"}'));
  await once(stranger.listen(0, '127.0.0.1'), 'listening');
  muster.onClose(() => stranger.close());
  const url = `http://127.0.0.1:${stranger.address().port}`;
  mkdirSync(muster.dataDir, { recursive: true });
  writeFileSync(join(muster.dataDir, 'address'), JSON.stringify({ url, instance: 'gone', isTransient: false }));

  const ended = await muster.cli(['run', 'Go', '--repo', muster.repo()]).exited;
  expect(ended).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/ANTHROPIC_API_KEY.*muster demo/s),
  });
  expect(existsSync(join(muster.dataDir, 'lock'))).toBe(false);
  const misdirected = await muster.cli(['report', 'any'], { env: { MUSTER_URL: url } }).exited;
  expect(misdirected).toMatchObject({ code: 1, stderr: expect.stringContaining(url) });
});

test('runs share a data directory, and when the one with the daemon ends, the others go on', async () => {
  const muster = await ownMuster({ env: { MUSTER_DRAIN_MS: '0' } });
  const repo = muster.repo();
  const start = (name, ...args) => {
    const step = gate();
    muster.model.script(name, { 'team-lead': [[write(`${name}.txt`, name)], step.hold(`${name} is done.`)] });
    return { ...step, exited: muster.cli(['run', 'Go', '--name', name, '--repo', repo, ...args]).exited };
  };
  const finish = async (run, name) => {
    run.open();
    expect(await run.exited).toMatchObject({ code: 0, stdout: `${name} is done.\n` });
  };
  const first = start('first');
  await first.reached;
  const second = start('second');
  await second.reached;
  await finish(first, 'first');
  await muster.model.request(({ team, step, attempt }) => team === 'second' && step === 1 && attempt === 2);

  // The second run has the daemon now, and a detached team must outlive that one too.
  const detached = start('detached', '--detach');
  const { code, stdout, stderr } = await detached.exited;
  const pid = Number(/process (\d+)/.exec(stderr)[1]);
  muster.onClose(() => process.kill(-pid, 'SIGKILL'));
  expect([code, stdout]).toEqual([0, 'detached\n']);
  await finish(second, 'second');
  detached.open();
  const log = () => readFileSync(join(muster.dataDir, 'daemon.log'), 'utf8');
  muster.url = await vi.waitUntil(() => /listening on (\S+)/.exec(log())?.[1], { timeout: 100_000 });
  expect((await muster.ok('GET', '/v1/teams/detached?wait=100')).status).toBe('completed');
  for (const name of ['first', 'second', 'detached'])
    expect(git(repo, 'show', `muster/${name}:${name}.txt`)).toBe(name);
});

// The demo ignores the user's settings, so it is embedded whatever the mode.
embedded('the demo says that it is scripted, catches a bug, and ends by showing the branch', async () => {
  const muster = await ownMuster();
  const { code, stdout, stderr } = await muster.cli(['demo'], { env: { TMPDIR: muster.dir } }).exited;
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/scripted.*explore-1.*plan-1.*did not land.*verify passes/s);
  const [, repo] = /Branch muster\/demo in (.+):/.exec(stdout);
  expect(git(repo, 'diff', '--name-only', 'main', 'muster/demo')).toMatch(/README.*src\/countWords.*src\/slugify/s);
  expect(muster.model.requests).toEqual([]);
});
