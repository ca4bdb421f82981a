import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TEST_CLUSTER, TOKEN } from '../support/deployment.ts';
import { ownMuster, useMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { bash, call, gate, write } from '../support/model.ts';

const muster = useMuster({ env: { MUSTER_CONCURRENCY: '1' } });

const gitUrl = (team, password = TOKEN) => `${muster.url.replace('//', `//git:${password}@`)}/git/${team.name}`;

async function finishedTeam(path, fields) {
  const team = await muster.team({ ...fields, scripts: { 'team-lead': [[write(path, 'landed')], 'Done.'] } });
  return { team, head: (await team.rests()).head };
}

test("a user clones a team's branch with the token, sees no other team's, and cannot move it by pushing", async () => {
  const repo = muster.repo();
  const { team, head } = await finishedTeam('ours.txt', { repo });
  const other = await finishedTeam('theirs.txt', { repo });
  const clone = muster.path('clone');

  expect(() => git(muster.dir, 'clone', gitUrl(team, 'wrong'), clone)).toThrow('Authentication failed');
  git(muster.dir, 'clone', gitUrl(team), clone);
  expect(git(clone, 'branch', '--show-current').trim()).toBe(team.branch);
  expect(readFileSync(join(clone, 'ours.txt'), 'utf8')).toBe('landed');
  const refs = git(clone, 'ls-remote', 'origin');
  expect(refs).toContain(`${head}\trefs/heads/${team.branch}`);
  expect(refs).not.toContain(other.head);

  commitFiles(clone, { 'untested.txt': '' });
  for (const refspec of [
    team.branch,
    `+HEAD~2:refs/heads/${team.branch}`,
    `:refs/heads/${team.branch}`,
    'HEAD:refs/heads/new',
    'HEAD:refs/tags/v1',
  ])
    expect(() => git(clone, 'push', 'origin', refspec), refspec).toThrow('remote rejected');
  expect(git(clone, 'ls-remote', 'origin')).toBe(refs);
  expect(await team.get()).toMatchObject({ head });
});

test('/v1/workers lists each worker and what it runs, and /readyz each dependency', async () => {
  const held = gate();
  const team = await muster.team({ scripts: { 'team-lead': [held.hold('Done.')] } });
  const workers = async () => (await muster.ok('GET', '/v1/workers')).data;
  await held.reached;
  expect(await workers()).toMatchObject([
    { host: hostname(), pid: muster.worker.process.pid, concurrency: 1, running: 1 },
  ]);
  held.open();
  await team.rests();
  expect(await workers()).toMatchObject([{ running: 0 }]);
  expect((await muster.ok('GET', '/readyz')).checks).toEqual({
    database: 'ok',
    [muster.isCluster ? 'redis' : 'disk']: 'ok',
  });
});

test("a team's backlog does not bury another team's agent", async () => {
  const held = gate();
  const crowd = await muster.team({ maxAgents: 2, scripts: { '*': [held.hold('Done.')] } });
  for (let count = 0; count < 12; count++) await crowd.post('/agents', { name: `one-${count}`, prompt: 'Work.' });
  await held.reached;
  const late = await muster.team({ scripts: { 'team-lead': ['Done.'] } });
  held.open();

  await Promise.all([crowd.rests(), late.rests()]);
  const order = muster.model.requests.map(({ team }) => team).filter((name) => [crowd.name, late.name].includes(name));
  expect(order).toHaveLength(13);
  expect(order.indexOf(late.name)).toBeLessThanOrEqual(3);
});

test('an agent that never rests gives the only slot up to another team', async () => {
  let mayEnd = false;
  const hog = await muster.team({
    scripts: { 'team-lead': ({ step }) => (mayEnd ? 'Done.' : [bash(`sleep 0.2; echo ${step}`)]) },
  });
  await hog.reaches('team-lead', 1);
  await (await muster.team({ scripts: { 'team-lead': ['Done.'] } })).rests();
  expect(await hog.get()).toMatchObject({ status: 'running' });
  mayEnd = true;
  await hog.rests();
});

test('an agent returns to the worker that has its worktree, and leaves when that one is busy', async ({ skip }) => {
  skip(!TEST_CLUSTER, 'cluster mode only');
  const other = await muster.startWorker();
  const workers = [muster.worker, other];
  const team = await muster.team({
    files: { 'README.md': '' },
    scripts: { roamer: ({ step }) => (step % 2 === 0 ? [bash(`echo ${step}; pwd`)] : 'Done.') },
  });
  let wakeUps = 0;
  const wake = async () => {
    if (wakeUps === 0) await team.post('/agents', { name: 'roamer', prompt: 'Look.' });
    else await team.post('/messages', { to: 'roamer', content: 'Look again.' });
    await team.rests();
    const [{ text }] = team.results('roamer', 2 * wakeUps++);
    return workers.findIndex(({ dataDir }) => text.includes(`${dataDir}/`));
  };

  // Its worker has only a head start, which a stall can use up. Taking turns or chance would move it far more often.
  const places = [];
  while (places.length < 16) places.push(await wake());
  expect(places).not.toContain(-1);
  expect(places.filter((place, index) => index > 0 && place !== places[index - 1]).length).toBeLessThanOrEqual(3);

  const holds = [gate(), gate()];
  const blockers = [];
  for (const held of holds) {
    blockers.push(await muster.team({ scripts: { 'team-lead': [[bash('pwd')], held.hold('Done.')] } }));
    await held.reached;
  }
  const home = workers[places.at(-1)];
  const away = blockers.findIndex((blocker) => !blocker.results('team-lead', 0)[0].text.includes(`${home.dataDir}/`));
  holds[away].open();
  await blockers[away].rests();
  expect(workers[await wake()]).not.toBe(home);
  holds[1 - away].open();
  await blockers[1 - away].rests();
  await other.kill('SIGTERM');
});

test('a client whose server is killed reconnects to a second one, and misses no event', async ({ skip }) => {
  skip(!TEST_CLUSTER, 'cluster mode only');
  const pair = await ownMuster();
  const first = await pair.serve({ args: ['--no-worker'] });
  const second = await pair.serve({ env: { MUSTER_PORT: '0' } });
  const [early, late] = [gate(), gate()];
  const team = await pair.team({
    files: { 'README.md': '' },
    scripts: { 'team-lead': [[write('a.txt', '')], early.hold([call('TaskList')]), late.hold('Done.')] },
  });
  const before = await team.watch(0, first.url);
  await before.next(({ type }) => type === 'tool.finished');

  await first.kill();
  early.open();
  await late.reached;
  const seen = before.frames.filter(({ seq }) => seq);
  const after = await team.watch(seen.at(-1).seq, second.url);
  late.open();
  const { lastSeq } = await team.rests();
  await after.next(({ seq }) => seq === lastSeq);

  expect([...seen, ...after.frames.filter(({ seq }) => seq)]).toEqual(await team.list('/events'));
  expect(team.files()).toEqual(['README.md', 'a.txt']);
});
