import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bubblewrapWorks, webServer } from '../sandbox/support.ts';
import { ownMuster, sharedMuster } from '../support/fixtures.ts';
import { git, writeFiles } from '../support/git.ts';
import { write } from '../support/model.ts';
import { HAS_TERMINAL, inTerminal } from '../support/terminal.ts';

const muster = sharedMuster();
const NO_KEY = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined };

const init = (cwd, flags = [], env = {}) => muster.cli(['init', ...flags], { cwd, env }).exited;
const fileIn = (repo) => JSON.parse(readFileSync(join(repo, '.muster.json'), 'utf8'));
const stateOf = (repo) => git(repo, 'status', '--porcelain', '--ignored') + git(repo, 'for-each-ref');
const trials = async () => (await muster.ok('GET', '/v1/teams')).data.filter(({ name }) => name.startsWith('init-'));

test.skipIf(!bubblewrapWorks('init in the sandbox'))(
  'init needs no key and no daemon, writes one file, and run then needs no flag',
  async () => {
    const own = await ownMuster({ cluster: null, env: { MUSTER_SANDBOX: 'required' } });
    const repo = own.repo({
      'package.json': JSON.stringify({ scripts: { test: 'node check.js' } }),
      'check.js': 'console.log("3 passing")',
      'src/a.js': '',
    });
    const [main, scoped] = [`127.0.0.1:${(await webServer()).port}`, `localhost:${(await webServer()).port}`];
    const npmrc = [
      `registry=http://me:hunter2@${main}/hunter2/`,
      `@ours:registry=http://${scoped}/`,
      `//${scoped}/:_authToken=hunter2`,
    ];
    writeFiles(own.env.HOME, { '.npmrc': npmrc.join('\n') });
    const before = stateOf(repo);
    const flags = ['--var', 'npm_config_offline=true'];
    const { code, stdout, stderr } = await own.cli(['init', ...flags], { cwd: join(repo, 'src'), env: NO_KEY }).exited;
    expect(code, stderr).toBe(0);
    expect(stderr).toMatch(/npm project.*in the sandbox.*3 passing.*Passed/s);
    expect(stdout + stderr).not.toContain('hunter2');
    const settings = {
      setup: 'npm install --no-package-lock',
      verify: 'npm test',
      vars: { npm_config_offline: 'true' },
      allowedHosts: [main, scoped],
      onRedBase: 'stop',
    };
    expect(fileIn(repo)).toEqual(settings);
    expect(stateOf(repo)).toBe(`?? .muster.json\n${before}`);

    own.model.script('first', { 'team-lead': [[write('b.js', '')], 'Done.'] });
    const run = await own.cli(['run', 'Go', '--name', 'first'], { cwd: repo }).exited;
    expect(run).toMatchObject({ code: 0, stderr: expect.stringContaining('where verify passes') });
    expect(run.stderr).toContain(`allowedHosts: ["${main}"`);
    expect(run.stderr).not.toMatch(/Left out|uncommitted/);
  },
);

test("the daemon that init starts leaves other teams' agents alone", async () => {
  const own = await ownMuster({ cluster: null });
  const server = await own.serve({ args: ['--no-worker'] });
  const team = await own.team({ scripts: { 'team-lead': ['Done.'] } });
  await server.kill('SIGTERM');
  expect((await own.cli(['init', '--verify', 'true'], { cwd: own.repo(), env: NO_KEY }).exited).code).toBe(0);
  await own.serve();
  expect(await team.rests()).toMatchObject({ result: 'Done.' });
});

test('with no sandbox, what init wrote needs no further consent, and its verdict serves the first run', async () => {
  const runs = muster.path('runs');
  const repo = muster.repo();
  const { code, stderr } = await init(repo, ['--verify', `echo run >> ${runs}`, '--verify-timeout', '20m']);
  expect([code, stderr]).toEqual([0, expect.stringContaining('unconfined')]);
  expect(await trials()).toEqual([]);
  muster.model.script('after-init', { 'team-lead': ['Done.'] });
  expect((await muster.cli(['run', 'Go', '--name', 'after-init'], { cwd: repo }).exited).code).toBe(0);
  expect(await muster.ok('GET', '/v1/teams/after-init')).toMatchObject({
    baseCheck: 'passed',
    onRedBase: 'stop',
    verifyTimeoutMs: 1_200_000,
  });
  expect(readFileSync(runs, 'utf8')).toBe('run\n');
});

test('a failed trial writes nothing and says what to do; the next is a new one', async () => {
  const [repo, mended] = [muster.repo(), muster.path('mended')];
  const before = stateOf(repo);
  const flags = ['--verify', `echo "FAIL: no database"; test -e ${mended}`];
  const failed = await init(repo, flags);
  expect(failed.code).toBe(1);
  expect(failed.stderr).toMatch(/FAIL: no database\n.*did not pass.*init\.log.*--allow-host.*--no-trial/s);
  expect(readFileSync(join(muster.dataDir, 'init.log'), 'utf8')).toContain('FAIL: no database');
  expect((await init(repo, [...flags, '--setup', 'exit 3'])).stderr).toMatch(/did not pass.*--setup-env-file/s);
  expect([stateOf(repo), await trials()]).toEqual([before, []]);

  writeFileSync(mended, '');
  expect((await init(repo, flags)).code).toBe(0);
});

test('Ctrl-C in the trial leaves no file, no branch and no team', async () => {
  const repo = muster.repo();
  const before = stateOf(repo);
  const started = muster.path('started');
  const child = muster.cli(['init', '--verify', `touch ${started}; sleep 600`], { cwd: repo });
  await expect.poll(() => existsSync(started), { timeout: 60_000 }).toBe(true);
  expect(stateOf(repo)).toBe(before);
  expect(await child.kill('SIGINT')).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing was written') });
  expect([stateOf(repo), await trials()]).toEqual([before, []]);
});

test('an existing file is replaced only when asked, and a link is not written through', async () => {
  const [repo, target] = [muster.repo(), muster.path('target')];
  writeFileSync(target, 'mine');
  symlinkSync(target, join(repo, '.muster.json'));
  const flags = ['--verify', 'false', '--no-trial'];
  expect(await init(repo, flags)).toMatchObject({ code: 2, stderr: expect.stringContaining('--force') });
  expect((await init(repo, [...flags, '--force'])).code).toBe(0);
  expect([fileIn(repo), readFileSync(target, 'utf8')]).toEqual([{ verify: 'false' }, 'mine']);
});

test('a manifest that does not parse is only a warning when both commands are given', async () => {
  const repo = muster.repo({ 'package.json': '{ broken' });
  expect((await init(repo, ['--verify', 'true', '--no-trial'])).code).toBe(1);
  const { code, stderr } = await init(repo, ['--setup', 'true', '--verify', 'true', '--no-trial']);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/Warning: .*package\.json cannot be read/)]);
  expect(fileIn(repo)).toEqual({ setup: 'true', verify: 'true' });
});

test('with no project, no tests, no commit or no repository, it says what to do', async () => {
  const empty = muster.path('empty');
  git(muster.dir, 'init', '--quiet', empty);
  const cases = [
    [muster.repo({ 'api/go.mod': '' }), 1, /Found no npm.*api\/go\.mod.*muster init --verify/s],
    [muster.repo({ Makefile: 'all:' }), 1, /uses make, but no tests.*muster init --verify/s],
    [empty, 2, /no commit yet/],
    [muster.dir, 2, /not in a git checkout/],
  ];
  for (const [cwd, code, advice] of cases) {
    expect(await init(cwd)).toMatchObject({ code, stderr: expect.stringMatching(advice) });
    expect(existsSync(join(cwd, '.muster.json'))).toBe(false);
  }
});

test.skipIf(!HAS_TERMINAL)('in a terminal, run asks whether to go on from a red base, unless it was told', async () => {
  const start = (name, lead, flags = []) => {
    muster.model.script(name, { 'team-lead': lead });
    return inTerminal(muster, [
      'run',
      'Go',
      '--name',
      name,
      '--repo',
      muster.repo(),
      '--verify',
      'test -e a',
      ...flags,
    ]);
  };
  const mends = [[write('a', '')], 'Done.'];
  const ends = await Promise.all(
    ['y', 'n'].map(async (answer) => {
      const terminal = start(`answers-${answer}`, mends);
      await terminal.prints(/Go on anyway.*\[y\/N\]/);
      terminal.type(`${answer}\n`);
      return [(await terminal.exited).code, await muster.ok('GET', `/v1/teams/answers-${answer}`)];
    }),
  );
  expect(ends).toMatchObject([
    [0, { status: 'completed', onRedBase: 'land', verified: true }],
    [1, { status: 'stalled', onRedBase: 'stop' }],
  ]);
  expect((await muster.cli(['run', '--resume', 'answers-n', '--on-red-base', 'land']).exited).code).toBe(0);

  const told = await start('told', mends, ['--on-red-base', 'stop']).exited;
  expect(told.code).toBe(1);
  expect(told.stdout).not.toContain('Go on anyway');
});

test('--json says what was proposed, how the trial went, and whether the file was written', async () => {
  const repo = muster.repo();
  const [red, green] = [
    await init(repo, ['--json', '--verify', 'false']),
    await init(repo, ['--json', '--verify', 'true']),
  ];
  expect([red.code, JSON.parse(red.stdout)]).toMatchObject([1, { written: false, trial: { outcome: 'failed' } }]);
  expect(JSON.parse(green.stdout)).toMatchObject({
    written: true,
    settings: fileIn(repo),
    trial: { outcome: 'passed' },
  });
});
