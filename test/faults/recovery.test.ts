// Each fault hits one team at each of the moments in moments.ts.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Deployment, TEST_CLUSTER } from '../support/deployment.ts';
import { isAlive, until } from '../support/holds.ts';
import { MISSING_PROGRAMS, startServices } from '../support/services.ts';
import { expectWholeHistory, MOMENTS, stageMoments } from './moments.ts';

const SHORT_LEASE = { MUSTER_LEASE_MS: '3000' };
/** It outlasts the test, so a recovery that waits for it fails. */
const LONG_LEASE = { MUSTER_LEASE_MS: '600000' };
const NO_SERVER_FAULT = /"msg":"a request failed"/;

const NEEDS = {
  nothing: null,
  embedded: TEST_CLUSTER && 'embedded mode only',
  cluster: !TEST_CLUSTER && 'cluster mode only',
  services: TEST_CLUSTER ? MISSING_PROGRAMS.length > 0 && `needs ${MISSING_PROGRAMS}` : 'cluster mode only',
};

const commandsEnd = ({ commandPids }) => until(() => !commandPids.some(isAlive));
const workersOf = async (muster) => (await muster.ok('GET', '/v1/workers')).data;

function fault(name, { needs, env, losesWorker }, strike) {
  describe.skipIf(NEEDS[needs])(NEEDS[needs] ? `${name} (${NEEDS[needs]})` : name, () => {
    let muster = null;
    let services = null;
    let moments = null;

    beforeAll(async () => {
      if (needs === 'services') services = await startServices();
      muster = new Deployment();
      await muster.prepare({ env, cluster: services ?? TEST_CLUSTER });
      moments = await stageMoments(muster);
      await strike({ muster, moments, ...services });
    }, 240_000);

    afterAll(async () => {
      await muster?.close();
      await services?.close();
    });

    test.each(Object.keys(MOMENTS))('%s', async (moment) => {
      const { team, check } = moments.staged[moment];
      await team.rests();
      await check(losesWorker);
      await expectWholeHistory(team);
      // A request that meets an outage is logged as an error, and rightly so.
      expect(muster.takeFaults().filter((line) => !(services && NO_SERVER_FAULT.test(line)))).toEqual([]);
    });
  });
}

fault(
  'kill -9 of the daemon',
  { needs: 'embedded', env: LONG_LEASE, losesWorker: true },
  async ({ muster, moments }) => {
    await muster.server.kill();
    await commandsEnd(moments);
    moments.open();
    await muster.serve();
  },
);

fault(
  'kill -9 of a worker, and its disk deleted',
  { needs: 'cluster', env: SHORT_LEASE, losesWorker: true },
  async ({ muster, moments }) => {
    await muster.worker.kill();
    await commandsEnd(moments);
    rmSync(muster.worker.dataDir, { recursive: true, maxRetries: 10 });
    moments.open();
    await muster.startWorker(LONG_LEASE);
  },
);

fault(
  'a worker frozen past its lease, and thawed',
  { needs: 'cluster', env: SHORT_LEASE, losesWorker: true },
  async ({ muster, moments }) => {
    const histories = () => Promise.all(moments.teams.map((team) => team.list('/events')));
    const [formerLife] = await workersOf(muster);
    muster.worker.signal('SIGSTOP');
    moments.open();
    await muster.startWorker(LONG_LEASE);
    for (const team of moments.teams) await team.rests();
    const settled = await histories();

    // It wakes to a model's reply, a command's output, a green verify and a finished push, and may record none.
    muster.worker.signal('SIGCONT');
    await until(async () =>
      (await workersOf(muster)).some(({ pid, id }) => pid === formerLife.pid && id !== formerLife.id),
    );
    expect(await histories()).toEqual(settled);
    expect(readdirSync(join(muster.worker.dataDir, 'work'))).not.toContain(formerLife.id);
  },
);

fault(
  'SIGTERM, and a drain that runs out',
  { needs: 'nothing', env: { ...LONG_LEASE, MUSTER_DRAIN_MS: '200' }, losesWorker: true },
  async ({ muster, moments }) => {
    const stopped = muster.worker.kill('SIGTERM');
    await commandsEnd(moments);
    moments.open();
    expect(await stopped).toMatchObject({ code: 0 });
    await (muster.isCluster ? muster.startWorker() : muster.serve());
  },
);

fault(
  'kill -9 of the server, which stays away while workers push',
  { needs: 'cluster', env: LONG_LEASE, losesWorker: false },
  async ({ muster, moments }) => {
    await muster.server.kill();
    moments.open();
    await commandsEnd(moments);
    await muster.worker.prints(/out of reach/);
    await muster.serve({ args: ['--no-worker'] });
  },
);

async function expectNotReady(muster, dependency) {
  const { body } = await until(async () => {
    const answer = await muster.request('GET', '/readyz');
    return answer.status === 503 && answer;
  });
  expect(body.detail).toMatch(new RegExp(`^${dependency} is down: `));
  expect(Object.keys(body.checks).filter((name) => body.checks[name] !== 'ok')).toEqual([dependency]);
  expect((await muster.request('GET', '/healthz')).status).toBe(200);
}

const ready = (muster) => until(async () => (await muster.request('GET', '/readyz')).status === 200);

fault(
  'Redis killed, restarted, and emptied again and again',
  { needs: 'services', env: LONG_LEASE, losesWorker: false },
  async ({ muster, moments, redis }) => {
    await redis.kill();
    await expectNotReady(muster, 'redis');
    moments.open();
    await moments.staged['during a command'].team.reaches('team-lead', 1);
    await redis.start();
    await ready(muster);
    for (const team of moments.teams) {
      await redis.flush();
      await team.rests();
    }
  },
);

fault(
  'Postgres crashed, and away for longer than a lease',
  { needs: 'services', env: { MUSTER_LEASE_MS: '6000' }, losesWorker: false },
  async ({ muster, moments, postgres }) => {
    await postgres.kill();
    const leaseIsOver = sleep(6_000);
    await expectNotReady(muster, 'database');
    expect(await moments.teams[0].request('GET', '')).toMatchObject({ status: 503, body: { code: 'unavailable' } });
    moments.open();
    await commandsEnd(moments);
    await leaseIsOver;
    await postgres.start();
    await ready(muster);
  },
);
