import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Deployment } from '../support/deployment.ts';
import { ownMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { bash, call, never, write } from '../support/model.ts';
import { copyBuild } from '../support/other-build.ts';
import { TestTeam } from '../support/team.ts';

const AWKWARD = 'Quotes " and \\, a line separator \u2028, and 🎉';

// The tests follow one installation: out of embedded mode, into the mode under test, and out again.
const source = new Deployment();
const target = new Deployment();
const archive = join(source.dir, 'first.muster');
let busy = null;
let done = null;
let doneBefore = null;

const run = (muster, ...args) => muster.cli(args).exited;
const refusal = (pattern) => ({ code: 1, stdout: '', stderr: expect.stringMatching(pattern) });
const recordOf = (team) =>
  Promise.all([team.get(), ...['/agents', '/events', '/agents/team-lead/transcript'].map((path) => team.list(path))]);
const readLines = (path) =>
  gunzipSync(readFileSync(path))
    .toString()
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
const zip = (records) => gzipSync(records.map((record) => `${JSON.stringify(record)}\n`).join(''));

beforeAll(async () => {
  await Promise.all([source.prepare({ cluster: null }), target.prepare()]);
  await source.start();
  const upstream = source.repo();
  commitFiles(upstream, { 'large.bin': randomBytes(300_000) });
  const shallow = source.path('shallow');
  git(source.dir, 'clone', '--quiet', '--depth=1', `file://${upstream}`, shallow);
  done = await source.team({ name: 'done', scripts: { 'team-lead': [[write('done.txt', AWKWARD)], AWKWARD] } });
  busy = await source.team({
    name: 'busy',
    repo: shallow,
    env: { SECRET: 'kept-through-the-move' },
    scripts: { 'team-lead': [[write('draft.txt', 'uncommitted')], never] },
  });
  await Promise.all([done.rests(), busy.reaches('team-lead', 1)]);
  doneBefore = await recordOf(done);
});
afterAll(() => Promise.all([source.close(), target.close()]));

test('export refuses a directory that a daemon holds, and works once that daemon is gone, even killed', async () => {
  expect(await run(source, 'export', archive)).toMatchObject(refusal(/daemon holds .*Stop it first/));
  await source.server.kill();

  const { code, stdout } = await run(source, 'export', archive, '--json');
  expect([code, JSON.parse(stdout)]).toEqual([0, { file: archive, teams: 2, hubs: 2 }]);
  expect(statSync(archive).mode & 0o777).toBe(0o600);
  expect(readdirSync(source.dir).filter((name) => name.includes('.muster'))).toEqual(['first.muster']);
  expect(await run(source, 'export', archive)).toMatchObject(refusal(/exists.*--force/));
});

test('an archive that is damaged, foreign or newer is refused, and leaves nothing behind', async () => {
  const bytes = readFileSync(archive);
  const [header, ...records] = readLines(archive);
  const flipped = Buffer.from(bytes);
  flipped[flipped.length - 6] ^= 1;
  const cases = [
    [bytes.subarray(0, -1_000), /is damaged/],
    [flipped, /is damaged/],
    [zip([header, ...records.slice(0, -1)]), /ends too early/],
    ['Just a text file', /not a Muster archive/],
    [zip([{ ...header, migrations: header.migrations + 1 }, ...records]), /newer Muster/],
    [zip([{ ...header, migrationHashes: header.migrationHashes.toReversed() }, ...records]), /other migrations/],
    [zip([header, { ...records.find(({ type }) => type === 'hub'), key: '../escape' }, { type: 'end' }]), /is damaged/],
    // This one is found only after every row has gone in.
    [zip([header, ...records.filter((record) => record !== records.at(-2))]), /index-pack/],
  ];
  for (const [content, pattern] of cases) {
    const path = target.path('bad');
    writeFileSync(path, content);
    expect(await run(target, 'import', path)).toMatchObject(refusal(pattern));
  }
  expect(readdirSync(join(target.dataDir, 'hubs'))).toEqual([]);
});

test('after an import the record is the same, and a conversation goes on with its files and secrets', async () => {
  expect(await run(target, 'import', archive)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('2 teams and 2 hubs'),
  });
  target.model.script('busy', {
    'team-lead': [
      never,
      [call('Read', { file_path: 'draft.txt' }), bash('test "$SECRET" = kept-through-the-move')],
      'Done.',
    ],
  });
  await target.start();

  const moved = new TestTeam(target, 'busy', busy.repo);
  await moved.rests();
  expect(moved.results('team-lead', 1)).toMatchObject([
    { text: expect.stringContaining('uncommitted') },
    { isError: false },
  ]);
  expect(moved.show('draft.txt')).toBe('uncommitted');
  expect(await recordOf(new TestTeam(target, 'done'))).toEqual(doneBefore);
  const clone = target.path('clone');
  git(
    target.dir,
    'clone',
    '--quiet',
    `${target.url.replace('//', `//git:${target.env.MUSTER_TOKEN}@`)}/git/done`,
    clone,
  );
  expect(readFileSync(join(clone, 'done.txt'), 'utf8')).toBe(AWKWARD);

  await (await target.team({ name: 'new', scripts: { 'team-lead': ['Done.'] } })).rests();
  expect((await target.ok('GET', '/v1/teams')).data.map(({ name }) => name)).toEqual(['done', 'busy', 'new']);
  expect(target.takeFaults()).toEqual([]);
});

test('a later release imports an archive, running its new migrations on the rows, and only once', async () => {
  // A cluster is exported while it runs.
  if (!target.isCluster) await target.server.kill('SIGTERM');
  const [second, third] = [target.path('second'), target.path('third')];
  expect(await run(target, 'export', second)).toMatchObject({ code: 0 });

  const later = await ownMuster({ cluster: null });
  const release = copyBuild(later.path('release'));
  release.addMigration(
    'alter table muster.teams add column shout text',
    'update muster.teams set shout = upper(name)',
    'alter table muster.teams alter column shout set not null',
  );
  later.bin = release.bin;

  // It moves onto a directory that has some of the hubs already, as when a cluster's server goes back to embedded.
  cpSync(join(source.dataDir, 'hubs'), join(later.dataDir, 'hubs'), { recursive: true });
  expect(await run(later, 'import', second)).toMatchObject({ code: 0 });
  expect(await run(later, 'import', second)).toMatchObject(refusal(/not empty: it has teams/));
  expect(await run(later, 'export', third)).toMatchObject({ code: 0 });
  expect(await run(target, 'import', third)).toMatchObject(refusal(/newer Muster/));

  const [header, ...records] = readLines(third);
  const teams = records
    .filter(({ table }) => table === 'teams')
    .flatMap(({ rows }) => rows.map((row) => JSON.parse(row)));
  expect(header.migrations).toBe(readLines(second)[0].migrations + 1);
  expect(teams.map(({ shout }) => shout).sort()).toEqual(['BUSY', 'DONE', 'NEW']);
  for (const { hub, head } of teams)
    git(join(later.dataDir, `hubs/${hub}.git`), 'rev-list', '--objects', JSON.parse(head).commit);
  expect(existsSync(join(later.dataDir, 'hubs/incoming'))).toBe(false);
});

test.runIf(process.env.MUSTER_TEST_DATABASE_URL)(
  'a cluster refuses an import while it runs, and an export away from its hubs',
  async () => {
    const running = await ownMuster();
    await running.serve({ args: ['--no-worker'] });
    expect(await run(running, 'import', archive)).toMatchObject(refusal(/running on the target database/));

    const path = target.path('partial');
    const elsewhere = target.cli(['export', path], { env: { MUSTER_DATA_DIR: target.worker.dataDir } });
    expect(await elsewhere.exited).toMatchObject(refusal(/no hub at/));
    expect(readdirSync(target.dir).filter((name) => name.startsWith('partial'))).toEqual([]);
  },
);
