import postgres from 'postgres';
import { expect, test } from 'vitest';
import { LIMITS } from '../../schema/basics/limits.ts';
import { TEST_CLUSTER } from '../support/deployment.ts';
import { ownMuster } from '../support/fixtures.ts';
import { shellHold, until } from '../support/holds.ts';
import { bash, gate, mail, never } from '../support/model.ts';
import { expectWholeHistory } from './moments.ts';

const replaceWorker = async (muster, env) => {
  muster.worker = await (muster.isCluster ? muster.startWorker(env) : muster.serve({ env }));
};

test('an agent that keeps killing its worker is failed with that reason', { timeout: 240_000 }, async ({ skip }) => {
  skip(!TEST_CLUSTER, 'cluster mode only, where a worker starts quickly');
  const muster = await (await ownMuster({ env: { MUSTER_LEASE_MS: '1500' } })).start();
  const team = await muster.team({ scripts: { 'team-lead': [never] } });
  // Each worker gets one piece of an answer from it, so it is never at the same place twice.
  const piecemeal = ({ attempt }) => (attempt === 1 ? never : { text: 'More', stopReason: 'max_tokens' });
  const bystander = await muster.team({ scripts: { 'team-lead': piecemeal } });
  let kills = 0;
  const hasFailed = async () => (await team.get()).status === 'failed';
  // A slow machine may cost the worker a lease by itself, which counts as a death too.
  for (let asked = 0; await until(async () => team.asked('team-lead').length > asked || hasFailed()); ) {
    if (await hasFailed()) break;
    await bystander.reaches('team-lead', kills++);
    await muster.worker.kill();
    asked = team.asked('team-lead').length;
    await replaceWorker(muster);
  }

  expect(team.asked('team-lead').length).toBeLessThanOrEqual(LIMITS.workerDeaths);
  expect((await team.get()).reason).toContain(`Its worker died ${LIMITS.workerDeaths} times in a row`);
  await bystander.reaches('team-lead', kills);
  await (await muster.team({ scripts: { 'team-lead': ['Done.'] } })).rests();
});

test('SIGTERM drops a model call at once, and lets a command finish and keeps its result', async () => {
  const env = { MUSTER_LEASE_MS: '600000', MUSTER_DRAIN_MS: '600000' };
  const muster = await (await ownMuster({ env })).start();
  const hold = shellHold(muster.path('hold'));
  const running = await muster.team({
    files: { 'README.md': '' },
    scripts: { 'team-lead': [[bash(`${hold.command}; echo finished | tee out.txt`)], 'Done.'] },
  });
  const asking = await muster.team({ scripts: { 'team-lead': [({ attempt }) => (attempt === 1 ? never : 'Done.')] } });
  const [, request] = await Promise.all([hold.reached(), asking.reaches('team-lead', 0)]);

  const leaving = muster.worker;
  if (muster.isCluster) await replaceWorker(muster);
  leaving.signal('SIGTERM');
  await request.closed;
  if (muster.isCluster) await asking.rests();
  hold.open();
  expect(await leaving.exited).toMatchObject({ code: 0 });
  if (!muster.isCluster) await replaceWorker(muster);

  await Promise.all([running.rests(), asking.rests()]);
  expect(running.results('team-lead', 0)).toMatchObject([
    { text: expect.stringContaining('finished'), isError: false },
  ]);
  expect(running.show('out.txt')).toBe('finished\n');
  expect(hold.runs()).toBe(1);
  expect((await muster.ok('GET', '/v1/workers')).data).toMatchObject([{ pid: muster.worker.process.pid }]);
});

test("a worker that freezes inside a transaction loses the team's lock, and commits nothing when it thaws", async ({
  skip,
}) => {
  skip(!TEST_CLUSTER, 'cluster mode only');
  const muster = await (await ownMuster({ env: { MUSTER_LEASE_MS: '2000' } })).start();
  const sql = postgres(muster.env.MUSTER_DATABASE_URL, { max: 2 });
  muster.onClose(() => sql.end());
  const held = gate();
  const team = await muster.team({ scripts: { 'team-lead': [held.hold([mail('user', 'once')]), 'Done.'] } });
  await held.reached;
  await until(async () => (await sql`select from muster.teams where revision = published_revision`).length > 0);

  // This lock lets the reply commit, and holds up the mail. The worker is stopped then, and only so given the team's lock.
  const frozen = muster.worker;
  await sql.begin(async (tx) => {
    await tx`select from muster.teams for key share`;
    held.open();
    const waiters = () =>
      sql`select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
    await until(async () => (await waiters()).length > 0);
    frozen.signal('SIGSTOP');
  });
  await replaceWorker(muster, { MUSTER_LEASE_MS: '600000' });
  const { lastSeq } = await team.rests();

  frozen.signal('SIGCONT');
  await until(async () => (await muster.ok('GET', '/v1/workers')).data.length === 2);
  expect(await team.get()).toMatchObject({ status: 'completed', lastSeq });
  const sent = (await team.list('/messages')).filter(({ from }) => from === 'team-lead').map(({ content }) => content);
  expect(sent.filter((content) => content === 'once')).toHaveLength(1);
  await expectWholeHistory(team);
});
