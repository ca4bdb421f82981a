import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { PGlite } from '@electric-sql/pglite';
import { expect, test } from 'vitest';
import { MIGRATIONS, tablesAfter } from '../../store/connect/migration-files.ts';
import { execute, stop } from '../support/database.ts';
import { TEST_CLUSTER } from '../support/deployment.ts';
import { ownMuster } from '../support/fixtures.ts';
import { call, gate, never, write } from '../support/model.ts';
import { copyBuild } from '../support/other-build.ts';
import { TestTeam } from '../support/team.ts';
import { releases, unpack } from './recordings.ts';

const ROOT = resolve(import.meta.dirname, '../..');
const INITIAL = MIGRATIONS[0].statements.join('');
const refusal = (pattern) => ({ code: 1, stdout: '', stderr: expect.stringMatching(pattern) });
const run = (muster, ...args) => muster.cli(args).exited;

/** A database as release 0.1.0 and the builds before it made theirs. */
const withoutHashes = (initial) => `
  drop schema if exists muster cascade;
  ${initial};
  create table muster.migrations (number integer primary key);
  insert into muster.migrations values (0)`;

test.each(releases())('the migrations of release %s are as it had them, and come first', async (release) => {
  const { dir } = await ownMuster();
  unpack(release, 'schema', dir);
  const read = (root, name) => readFileSync(join(root, 'schema/migrations', name), 'utf8').replaceAll('\r\n', '\n');
  const names = readdirSync(join(dir, 'schema/migrations'), { recursive: true }).filter((name) => /\d{4}_/.test(name));
  expect(names).toContain('0000_initial.sql');
  for (const name of names) expect(read(ROOT, name), name).toBe(read(dir, name));
  const [before, now] = [dir, ROOT].map((root) => JSON.parse(read(root, 'meta/_journal.json')).entries);
  expect(now.slice(0, before.length)).toEqual(before);
});

test('a database with no hashes is refused, and left alone, unless its tables are those of release 0.1.0', async () => {
  const muster = await ownMuster();
  const column = '"may_lack_budget" boolean DEFAULT false NOT NULL,';
  await execute(muster, withoutHashes(INITIAL.replace(column, '')));
  const otherBuild = refusal(/^muster: The database .* other migrations: the column teams.may_lack_budget is missing/);
  expect(await run(muster, 'serve')).toMatchObject(otherBuild);
  expect(await run(muster, 'export', muster.path('archive'))).toMatchObject(otherBuild);

  await execute(muster, 'alter table muster.teams add may_lack_budget text');
  expect(await run(muster, 'serve')).toMatchObject(refusal(/is text, and should be boolean not null/));

  await execute(muster, `alter table muster.teams drop may_lack_budget, add ${column.slice(0, -1)}`);
  // A backup that is made before the first start is still of the old release, and so a way back.
  const backup = muster.path('archive');
  expect(await run(muster, 'export', backup)).toMatchObject({ code: 0 });
  expect(JSON.parse(gunzipSync(readFileSync(backup)).toString().split('\n')[0]).migrations).toBe(1);
  await muster.serve({ args: ['--no-worker'] });
  await muster.team();
});

test("an archive with no hashes is refused unless its rows are those of release 0.1.0's tables", async () => {
  const muster = await ownMuster();
  unpack('0.1.0', 'archive', muster.dir);
  const path = join(muster.dir, 'all.muster');
  writeFileSync(path, gzipSync(gunzipSync(readFileSync(path)).toString().replaceAll('may_lack_budget', 'another')));
  expect(await run(muster, 'import', path)).toMatchObject(refusal(/other migrations: .*teams.may_lack_budget/));
});

test('a workflow that was running before agents had a driver carries on', async () => {
  const old = await (await ownMuster()).start();
  const script = "return (await agent('First')) + (await agent('Second'))";
  const scripts = (first) => ({
    'team-lead': [[call('Workflow', { script })], 'Waiting.', 'Done.'],
    'general-purpose-1': [[write('a.txt', 'a')], first],
    'general-purpose-2': ['two'],
  });
  const { name, repo } = await old.team({ files: {}, scripts: scripts(never) });
  await old.model.request(({ agent, step }) => agent === 'general-purpose-1' && step === 1);
  await stop(old);
  const path = old.path('all.muster');
  expect(await run(old, 'export', path)).toMatchObject({ code: 0 });

  // An import leaves out the fields that the tables of that time did not have, `driver` among them.
  const dropped = { agents: { quick_commits: 0, handover: null }, teams: { version: 0, may_lack_budget: false } };
  const lines = gunzipSync(readFileSync(path)).toString().trim().split('\n');
  const [header, ...all] = lines.map((line) => JSON.parse(line));
  const records = all.filter(({ table }) => !table || tablesAfter(2).some(({ name }) => name === table));
  for (const record of records)
    record.rows &&= record.rows.map((row) => JSON.stringify({ ...JSON.parse(row), ...dropped[record.table] }));
  const earlier = { ...header, migrations: 2, migrationHashes: header.migrationHashes.slice(0, 2) };
  writeFileSync(path, gzipSync([earlier, ...records].map((record) => `${JSON.stringify(record)}\n`).join('')));

  const muster = await ownMuster();
  expect(await run(muster, 'import', path)).toMatchObject({ code: 0 });
  muster.model.script(name, scripts('one'));
  await muster.start();
  const team = new TestTeam(muster, name, repo);
  await team.rests();
  expect(await team.list('/workflows')).toMatchObject([{ status: 'completed', result: 'onetwo' }]);
  expect(team.show('a.txt')).toBe('a');
});

test('teams that had stalled before stalledOn existed get it from their reason', async () => {
  const reasons = {
    'verify fails on the base: exit code 1. Mend the base and sync': 'base',
    "The checks could not run on the team's head: setup failed.": 'head',
    '2 changes cannot land, because the checks could not run': 'merge',
    'Task 12 ("Agents wait on each other") failed: no.': 'tasks',
    '"Merge main" did not land, and task-1 could not mend it: no.': 'mend',
    'Mail went back and forth with no change to files or tasks': 'mail',
    'Agents wait on each other: ann waits for bob': 'agents',
    'ann failed: verify fails on the base': 'failure',
  };
  const db = await PGlite.create();
  await db.exec('create schema muster; create table muster.teams (status text, reason text)');
  await db.query("insert into muster.teams select 'stalled', unnest($1::text[])", [Object.keys(reasons)]);
  await db.exec("insert into muster.teams values ('failed', 'team-lead failed')");
  await db.exec(MIGRATIONS.find(({ name }) => name.endsWith('stalled-on')).statements.join(''));
  const { rows } = await db.query('select reason, stalled_on from muster.teams').finally(() => db.close());
  expect(Object.fromEntries(rows.map(Object.values))).toEqual({ ...reasons, 'team-lead failed': null });
});

test('a build opens a database with the same migrations, whatever their line ends, and with no others', async () => {
  const muster = await ownMuster();
  await muster.serve({ args: ['--no-worker'] });
  await muster.team({ name: 'kept' });
  await stop(muster);
  const [own, other] = [muster.bin, copyBuild(muster.path('build'))];
  const opens = { code: 0, stdout: expect.stringContaining('kept') };
  muster.bin = other.bin;

  for (const { name } of MIGRATIONS) other.edit(`${name}.sql`, (text) => text.replaceAll('\n', '\r\n'));
  expect(await run(muster, 'teams')).toMatchObject(opens);

  const edited = `${MIGRATIONS.at(-1).name}.sql`;
  other.edit(edited, (text) => `${text};select 1`);
  expect(await run(muster, 'serve')).toMatchObject(refusal(new RegExp(`other migrations: .*${edited}`)));
  other.edit(edited, (text) => text.replace(';select 1', ''));

  other.addMigration('create table muster.later ()', 'select 1 / 0');
  expect(await run(muster, 'serve')).toMatchObject(refusal(/division by zero/));
  other.edit('later.sql', (text) => text.replace('/ 0', ''));
  expect(await run(muster, 'teams')).toMatchObject(opens);

  muster.bin = own;
  const newer = refusal(/^muster: The database was written by a newer Muster/);
  expect(await run(muster, 'serve')).toMatchObject(newer);
  if (muster.isCluster) expect(await run(muster, 'worker')).toMatchObject(newer);
});

test.runIf(TEST_CLUSTER)('an upgrade stops the older server and worker, and the newer ones go on', async () => {
  const muster = await (await ownMuster()).start();
  const { server, worker } = muster;
  const held = gate();
  const team = await muster.team({ files: {}, scripts: { 'team-lead': [[write('a.txt', 'a')], held.hold('Done.')] } });
  await held.reached;

  const later = copyBuild(muster.path('build'));
  later.addMigration('alter table muster.teams add column later text');
  muster.bin = later.bin;
  await muster.serve({ args: ['--no-worker'], env: { MUSTER_PORT: '0' } });
  expect((await muster.ok('GET', '/v1/workers')).data).toEqual([]);
  for (const older of [server, worker])
    expect(await older.exited).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^muster: A newer Muster has upgraded the database, so this process stops/m),
    });

  held.open();
  await muster.startWorker();
  await team.rests();
  expect(team.show('a.txt')).toBe('a');
});

test('a repeated request gets the fields that its stored answer lacks', async () => {
  const muster = await ownMuster();
  const create = async () => {
    await muster.serve({ args: ['--no-worker'] });
    return (await muster.request('POST', '/v1/teams', {}, { 'idempotency-key': 'once' })).body;
  };
  const first = await create();
  await stop(muster);
  await execute(muster, `update muster.idempotency_keys set response = response::jsonb - 'maxAgents' - 'envNames'`);
  expect(await create()).toEqual(first);
});
