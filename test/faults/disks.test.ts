import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { cpSync, mkdtempSync, readdirSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pino from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openEmbedded } from '../../store/connect/embedded.ts';
import { GuardedPglite } from '../../store/connect/guarded-pglite.ts';
import { TEST_CLUSTER } from '../support/deployment.ts';
import { ownMuster } from '../support/fixtures.ts';
import { databaseTemplate } from '../support/global-setup.ts';
import { shellHold, until } from '../support/holds.ts';
import { bash, call, gate, write } from '../support/model.ts';

const FILES = { 'README.md': 'A project\n' };

/** A file system of the test's own. Call it before `ownMuster`, so that it is unmounted after that has closed. */
function smallDisk(skip, mebibytes) {
  const dir = mkdtempSync(join(tmpdir(), 'muster-disk-'));
  const isMounted = spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${mebibytes}m`, 'tmpfs', dir]).status === 0;
  onTestFinished(() => {
    if (isMounted) execFileSync('umount', ['--lazy', dir]);
    rmdirSync(dir);
  });
  skip(!isMounted, 'this user may not mount a tmpfs');
  const filler = join(dir, 'filler');
  return {
    dir,
    fill: () => expect(() => writeFileSync(filler, Buffer.alloc(mebibytes * 2 ** 20))).toThrow('ENOSPC'),
    free: () => rmSync(filler),
  };
}

/** A lead with one file saved, held just before it writes a second. */
async function teamAboutToWrite(muster, path = 'second.txt') {
  const held = gate();
  const content = randomBytes(100_000).toString('hex');
  const team = await muster.team({
    files: FILES,
    scripts: { 'team-lead': [[write('first.txt', 'saved')], held.hold([write(path, content)]), 'Done.'] },
  });
  await held.reached;
  const finishes = async () => {
    await team.rests();
    expect([team.show('first.txt'), team.show(path)]).toEqual(['saved', content]);
    expect(team.results('team-lead', 1)).toMatchObject([{ isError: false }]);
  };
  return { team, open: held.open, finishes };
}

test("a living worker's files are deleted between two steps and during verify, and no agent is misled", async () => {
  const muster = await (await ownMuster()).start();
  const [held, verifying] = [gate(), shellHold(muster.path('hold'))];
  const team = await muster.team({
    files: FILES,
    verify: `if [ -e draft.txt ]; then ${verifying.command}; fi; test -e README.md`,
    scripts: {
      'team-lead': [
        [write('draft.txt', 'uncommitted')],
        held.hold([call('Read', { file_path: 'draft.txt' }), bash('cat draft.txt')]),
        'Done.',
      ],
    },
  });
  const wipe = () => rmSync(muster.worker.dataDir ?? join(muster.dataDir, 'work'), { recursive: true, maxRetries: 10 });

  await Promise.all([held.reached, team.event('team.base_checked')]);
  wipe();
  held.open();
  await verifying.reached();
  wipe();
  verifying.open();

  await team.rests();
  const intact = { isError: false, text: expect.stringContaining('uncommitted') };
  expect(team.results('team-lead', 1)).toMatchObject([intact, intact]);
  expect(team.heard('team-lead')).toContain('worktree was rebuilt');
  expect(await team.list('/merges')).toMatchObject([{ status: 'landed', verified: true }]);
  expect(team.show('draft.txt')).toBe('uncommitted');
});

test("a full disk under a worker, and then under the server's hub, is named and outwaited", async ({ skip }) => {
  skip(!TEST_CLUSTER, 'cluster mode only');
  const [workerDisk, serverDisk] = [smallDisk(skip, 16), smallDisk(skip, 16)];
  const muster = await ownMuster({ env: { MUSTER_DATA_DIR: serverDisk.dir } });
  await muster.serve({ args: ['--no-worker'] });
  const worker = await muster.startWorker({ MUSTER_DATA_DIR: workerDisk.dir });

  const onWorker = await teamAboutToWrite(muster);
  workerDisk.fill();
  onWorker.open();
  const { data } = await onWorker.team.event('agent.status', ({ data }) => data.waitingOn === 'retry');
  expect(data.waitingFor).toContain('The disk is full');
  workerDisk.free();
  await onWorker.finishes();

  const onServer = await teamAboutToWrite(muster);
  serverDisk.fill();
  onServer.open();
  await worker.prints(/The server cannot write to its hub/);
  serverDisk.free();
  await onServer.finishes();
});

test('on a full disk the embedded daemon answers reads, refuses writes with the cause, and then goes on', async ({
  skip,
}) => {
  skip(TEST_CLUSTER !== null, 'embedded mode only');
  const disk = smallDisk(skip, 160);
  cpSync(await databaseTemplate(), join(disk.dir, 'db'), { recursive: true });
  const muster = await (await ownMuster({ env: { MUSTER_DATA_DIR: disk.dir } })).start();
  const { team, open, finishes } = await teamAboutToWrite(muster);

  disk.fill();
  open();
  const refusal = { status: 503, body: { detail: expect.stringContaining('The disk is full') } };
  expect(await team.request('POST', '/tasks', { subject: 'Refused' })).toMatchObject(refusal);
  expect(await muster.request('GET', '/readyz')).toMatchObject(refusal);
  expect(await team.get()).toMatchObject({ status: 'running' });
  await muster.server.prints(/The disk is full/);
  disk.free();
  await finishes();
  expect(team.asked('team-lead')).toHaveLength(3);

  disk.fill();
  await muster.server.kill('SIGTERM');
  expect(await muster.cli(['serve']).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('The disk is full'),
  });
  disk.free();
  await muster.serve();
  await finishes();
  expect(await team.list('/tasks')).toEqual([]);
});

test('on a full disk an agent that only reads does not run on and spend, since it could not be stopped', async ({
  skip,
}) => {
  skip(TEST_CLUSTER !== null, 'embedded mode only');
  const disk = smallDisk(skip, 160);
  cpSync(await databaseTemplate(), join(disk.dir, 'db'), { recursive: true });
  const muster = await (await ownMuster({ env: { MUSTER_DATA_DIR: disk.dir } })).start();
  const held = gate();
  const read = (offset) => [call('Read', { file_path: 'README.md', offset })];
  const team = await muster.team({
    files: { 'README.md': 'One\nTwo\nThree\n' },
    scripts: { 'team-lead': [read(1), held.hold(read(2)), read(3), 'Done.'] },
  });
  await held.reached;

  disk.fill();
  held.open();
  expect(await team.request('POST', '/stop', {})).toMatchObject({ status: 503 });
  await muster.server.prints(/The disk is full/);
  expect(await team.get()).toMatchObject({ turns: 1 });
  expect(team.asked('team-lead')).toHaveLength(2);

  disk.free();
  await team.rests();
  expect(team.asked('team-lead')).toHaveLength(4);
});

test('on a full disk the embedded queue leaves its jobs alone, and runs them once there is room', async ({ skip }) => {
  skip(TEST_CLUSTER !== null, 'embedded mode only');
  const disk = smallDisk(skip, 160);
  cpSync(await databaseTemplate(), join(disk.dir, 'db'), { recursive: true });
  const done = [];
  const store = await openEmbedded(disk.dir, pino({ level: 'silent' }));
  onTestFinished(() => store.close());
  store.queue.add([{ kind: 'timer', id: 'due', teamId: 'team', delayMs: 1 }]);
  await until(async () => (await store.db.execute('select from bullmq.job')).rows.length > 0);

  disk.fill();
  const looks = vi.spyOn(GuardedPglite.prototype, 'hasRoom');
  const consumer = store.queue.consume('timer', 1, async ({ id }) => done.push(id));
  onTestFinished(() => consumer.close());
  await until(() => looks.mock.calls.length > 3);
  expect(done).toEqual([]);
  disk.free();
  await until(() => done.length > 0);
});

test('after a panic the embedded database acknowledges nothing, and opens again with all that it had', async ({
  skip,
}) => {
  skip(TEST_CLUSTER !== null, 'embedded mode only');
  const disk = smallDisk(skip, 160);
  const directory = join(disk.dir, 'db');
  cpSync(await databaseTemplate(), directory, { recursive: true });
  const crashed = new GuardedPglite(directory);
  await crashed.exec("create table notes as select 'before' as note");

  disk.fill();
  await expect(crashed.exec('checkpoint')).rejects.toMatchObject({ severity: 'PANIC' });
  disk.free();
  expect(crashed.panicked.aborted).toBe(true);
  await expect(crashed.query("insert into notes values ('after')")).rejects.toThrow('No space left');

  const reopened = new GuardedPglite(directory);
  expect((await reopened.query('select note from notes')).rows).toEqual([{ note: 'before' }]);
  await reopened.close();
});

test('a lock that a killed server left on a ref in the hub stops no worker', async ({ skip }) => {
  skip(!TEST_CLUSTER, 'cluster mode only');
  const muster = await (await ownMuster()).start();
  // A file with such a name is checkpointed by git, and pushed.
  const { open, finishes } = await teamAboutToWrite(muster, '.gitnotes');
  const hubs = join(muster.dataDir, 'hubs');
  const refs = readdirSync(hubs, { recursive: true }).filter((path) => /refs\/checkpoints\/\d+\/[^/]+$/.test(path));
  expect(refs).toHaveLength(1);
  writeFileSync(join(hubs, `${refs[0]}.lock`), '');
  open();
  await finishes();
});
