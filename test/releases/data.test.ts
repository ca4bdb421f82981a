// Each release was stopped in the middle of the work in scenario.ts. Today's code opens what it left, and finishes.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { EVENT_DATA } from '../../schema/api/events.ts';
import { API } from '../../schema/api/routes/index.ts';
import { TEST_CLUSTER } from '../support/deployment.ts';
import { ownMuster } from '../support/fixtures.ts';
import { until } from '../support/holds.ts';
import { TestTeam } from '../support/team.ts';
import { HOME, releases, takeHome, unpack } from './recordings.ts';

async function unpacked(release, name) {
  onTestFinished(await takeHome());
  unpack(release, name, HOME);
  return ownMuster({ env: { MUSTER_DATA_DIR: join(HOME, 'data') } });
}

async function expectNothingLost(muster, { answers, events, token }) {
  for (const [path, answer] of Object.entries(answers)) {
    const current = await muster.ok('GET', path);
    expect(current, path).toMatchObject(answer);
    const route = Object.values(API).find((route) => route.method === 'GET' && isPathOf(route, path));
    route.response.parse(current);
  }
  for (const [name, recorded] of Object.entries(events)) {
    const replayed = (await new TestTeam(muster, name).list('/events')).slice(0, recorded.length);
    expect(replayed).toMatchObject(recorded);
    for (const { type, data } of replayed) EVENT_DATA[type].parse(data);
  }
  const headers = { authorization: `Bearer ${token.secret}` };
  expect((await muster.request('GET', token.reads, undefined, headers)).status).toBe(200);
}

const isPathOf = (route, path) => new RegExp(`^${route.path.replace(/\{\w+\}/g, '[^/]+')}$`).test(path);

async function finishItsWork(muster) {
  const expected = JSON.parse(readFileSync(join(HOME, 'expected.json'), 'utf8'));
  const { scheduled } = expected;
  // A schedule cannot come due on a clock that is behind the one of the recording.
  const isDue = Date.now() > Date.parse(scheduled.dueAt);
  const teams = expected.teams.filter(({ name }) => isDue || name !== scheduled.team);
  for (const { name, scripts } of expected.teams) muster.model.script(name, scripts);

  muster.server = await muster.serve({ args: muster.isCluster ? ['--no-worker'] : [] });
  if (muster.isCluster) await muster.startWorker({ MUSTER_DATA_DIR: join(HOME, 'worker') });
  await expectNothingLost(muster, expected);
  const goals = (await muster.ok('GET', '/v1/teams')).data.map(({ goal }) => goal);
  expect(goals).toEqual(expect.arrayContaining(['Do the work.', 'Task 1']));

  for (const [path, body] of expected.posts) await muster.ok('POST', path, body);
  for (const { name, files } of teams) {
    const team = new TestTeam(muster, name, expected.repo);
    await until(async () => (await team.request('GET', '')).status === 200);
    const { verify, verified, published } = await team.rests();
    expect({ verified, published }, name).toEqual({ verified: verify !== null, published: true });
    expect(Object.fromEntries(team.files().map((path) => [path, team.show(path)])), name).toEqual(files);
  }
  // The scripted model refuses a conversation whose earlier turns have changed by a byte.
  expect(muster.takeFaults()).toEqual([]);
}

describe.each(releases())('the work of release %s is finished', (release) => {
  test.skipIf(TEST_CLUSTER)('from its data directory', async () => {
    await finishItsWork(await unpacked(release, 'embedded'));
  });

  test.runIf(TEST_CLUSTER)("from its cluster's database", async () => {
    const muster = await unpacked(release, 'cluster');
    const flags = ['--quiet', '--no-psqlrc', '--set=ON_ERROR_STOP=1', `--file=${join(HOME, 'database.sql')}`];
    execFileSync('psql', [...flags, muster.env.MUSTER_DATABASE_URL]);
    await finishItsWork(muster);
  });

  test('from its archive', async () => {
    const muster = await unpacked(release, 'archive');
    expect(await muster.cli(['import', join(HOME, 'all.muster')]).exited).toMatchObject({ code: 0 });
    await finishItsWork(muster);
  });
});
