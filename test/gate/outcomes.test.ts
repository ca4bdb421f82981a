import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { job, statuses, tip } from '../landing/support.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { bash, call, gate, write } from '../support/model.ts';

const muster = sharedMuster();

const adds = (path, content = 'x\n') => [[write(path, content)], 'Done.'];
const flag = (stem) => {
  const path = muster.path(stem);
  writeFileSync(path, '');
  return path;
};
const runs = (log) => readFileSync(log, 'utf8').split('\n').length - 1;
const baseChecked = async (team) => (await team.event('team.base_checked')).data;

function withRemote(files) {
  const [repo, remote] = [muster.repo(files), muster.path('remote')];
  git(muster.dir, 'init', '--quiet', '--bare', remote);
  git(repo, 'remote', 'add', 'origin', remote);
  return { repo, pushed: () => git(remote, 'for-each-ref', '--format=%(objectname)').trim() };
}

describe('checks that cannot run', () => {
  test.each([
    ['setup fails', (down) => ({ setup: `! test -e ${down}`, verify: 'true' }), /the setup command .* exited with 1/],
    [
      'verify is too slow',
      (down) => ({ verify: `! test -e ${down} || sleep 60`, verifyTimeoutMs: 1_500 }),
      /timed out/,
    ],
    [
      'verify is no program',
      (down) => ({ verify: `! test -e ${down} || no-such-program` }),
      /no-such-program.*not found/,
    ],
    ['the script is missing', (down) => ({ verify: `! test -e ${down} || npm run tset` }), /Missing script/],
  ])('%s: nothing lands or is pushed, no one is blamed, and one resume finishes', async (_, settings, cause) => {
    const down = flag('down');
    const { repo, pushed } = withRemote({ 'package.json': '{}' });
    const team = await muster.team({ repo, push: true, ...settings(down), scripts: { 'team-lead': adds('a.txt') } });
    const stalled = await team.rests('stalled');
    expect(stalled).toMatchObject({ baseCheck: 'could_not_run', head: stalled.base, verified: false });
    expect(stalled.reason).toMatch(cause);
    expect(stalled.reason).not.toContain('\n');
    expect(await statuses(team)).toEqual(['queued']);
    expect(pushed()).toBe('');
    expect((await team.get('/report')).markdown).toContain('could not run');

    rmSync(down);
    await team.post('/resume');
    const done = await team.rests();
    expect(done).toMatchObject({ baseCheck: 'passed', verified: true });
    expect(pushed()).toBe(done.head);
    expect(team.asked('team-lead')).toHaveLength(2);
  });

  test.each(['sh tset.sh', 'node tset.js', 'npm test', 'make', 'make test', 'if true'])(
    '%s does not pass for red',
    async (verify) => {
      expect(await baseChecked(await muster.team({ files: { a: '' }, verify }))).toMatchObject({
        outcome: 'could_not_run',
      });
    },
  );

  test('from an empty base, changes land unverified until the project is there to check', async () => {
    const scripts = { 'task-1': adds('a'), 'task-2': adds('b'), 'task-3': adds('test.sh', 'cat a b') };
    const team = await muster.team({ verify: 'bash test.sh', scripts });
    for (const id of [1, 2, 3]) await job(team, 'Part', { blockedBy: id > 1 ? [String(id - 1)] : [] });
    await team.rests();
    expect((await team.list('/merges')).map(({ verified }) => verified)).toEqual([false, false, true]);
  });

  test('an outage that begins on a green branch costs the author nothing', async () => {
    const [down, held] = [muster.path('down'), gate()];
    const scripts = { 'team-lead': [[write('a.txt', 'x')], held.hold('Done.')] };
    const team = await muster.team({ files: { a: '' }, setup: `! test -e ${down}`, verify: 'true', scripts });
    await Promise.all([held.reached, baseChecked(team)]);
    writeFileSync(down, '');
    held.open();
    expect(await team.rests('stalled')).toMatchObject({ baseCheck: 'passed', reason: expect.stringMatching(/setup/) });
    rmSync(down);
    await team.post('/resume');
    await team.rests();
    expect(await statuses(team)).toEqual(['landed']);
  });

  test('an agent whose own setup met the outage has its dependencies once that is over, and keeps its work', async () => {
    const down = flag('down');
    const scripts = { 'team-lead': [[write('bad', 'mine')], 'Done.', [bash('cat deps; mv bad good')], 'Done.'] };
    const setup = `! test -e ${down} && echo installed >deps`;
    const team = await muster.team({ files: { a: '' }, setup, verify: '! test -e bad', scripts });
    await team.rests('stalled');
    rmSync(down);
    await team.post('/resume');
    await team.rests();
    expect(team.results('team-lead', 2)[0].text).toBe('installed');
    expect(team.files()).toEqual(['a', 'good']);
  });

  test('new settings release the changes that waited', async () => {
    const team = await muster.team({
      files: { a: '' },
      verify: 'no-such-program',
      scripts: { 'team-lead': adds('b') },
    });
    await team.rests('stalled');
    await team.patch('', { verify: 'test -e a' });
    expect(await team.rests()).toMatchObject({ verified: true, baseCheck: 'passed' });
  });

  test.each([
    ['setup', { setup: '! test -e bad', verify: 'true' }],
    ['the time limit', { verify: '! test -e bad || sleep 60', verifyTimeoutMs: 1_500 }],
  ])('a change that breaks %s goes back, even from a red base', async (_, { verify, ...settings }) => {
    const scripts = { 'team-lead': [[write('bad', '')], 'Done.', [bash('mv bad good')], 'Done.'] };
    const team = await muster.team({ files: { a: '' }, ...settings, verify: `(${verify}) && test -e good`, scripts });
    await team.rests();
    expect(await statuses(team)).toEqual(['failed', 'landed']);
  });

  test('a team makes the project that its checks need, and what waited for that follows', async () => {
    const later = gate();
    const scripts = { 'task-1': adds('notes.txt'), 'task-2': [later.hold([write('manifest', '')]), 'Done.'] };
    const team = await muster.team({ files: { a: '' }, setup: 'cat manifest', verify: 'true', scripts });
    await job(team, 'Notes');
    await job(team, 'Project');
    await team.event('merge.updated', ({ data }) => data.reason !== null);
    later.open();
    expect(await team.rests()).toMatchObject({ verified: true });
    expect(team.subjects()).toEqual(['Start', 'Project', 'Notes']);
  });

  test('an empty base counts as red', async () => {
    const team = await muster.team({
      setup: 'cat manifest',
      verify: 'true',
      scripts: { 'team-lead': adds('manifest') },
    });
    expect(await team.rests()).toMatchObject({ baseCheck: 'failed', verified: true });
  });

  test('with verifyOn end, work that breaks setup goes to the lead, and an outage does not', async () => {
    const settings = { files: { a: '' }, verifyOn: 'end', verify: 'true' };
    const scripts = { 'team-lead': [[write('bad', '')], 'Done.', [bash('rm bad')], 'Done.'] };
    const broken = await muster.team({ ...settings, setup: '! test -e bad', scripts });
    await broken.rests();
    expect(broken.heard('team-lead')).toContain('fail on a fresh checkout');

    const outage = await muster.team({ ...settings, setup: 'false', scripts });
    expect(await outage.stallsOn('head')).toMatch(/could not run on the team's head/);
    expect(outage.asked('team-lead')).toHaveLength(2);
  });
});

describe('the base', () => {
  test('one flake does not make it red, so a broken change goes back', async () => {
    const verify = `! rm ${flag('flake')} && ! test -e broken`;
    const scripts = { 'team-lead': [[write('broken', '')], 'Done.', [bash('mv broken fine')], 'Done.'] };
    const team = await muster.team({ files: { a: '' }, verify, scripts });
    expect(await team.rests()).toMatchObject({ baseCheck: 'passed' });
    expect(await statuses(team)).toEqual(['failed', 'landed']);
  });

  test('a red one is told to the user and to each agent once, and nothing is pushed until verify passes', async () => {
    const { repo, pushed } = withRemote({ a: '' });
    const [go, first, second] = [muster.path('go'), gate(), gate()];
    const verify = `until test -e ${go}; do sleep 0.05; done; test -e fix || { echo "not ok 1 - needs" "a fix"; exit 1; }`;
    const scripts = {
      'task-1': [first.hold([write('b', '')]), 'Done.'],
      'task-2': [second.hold([write('fix', '')]), 'Done.'],
    };
    const team = await muster.team({ repo, push: true, verify, scripts });
    expect(await team.get()).toMatchObject({ status: 'idle', baseCheck: 'pending' });
    await job(team, 'Early');
    await job(team, 'Late', { blockedBy: ['1'] });
    await first.reached;
    writeFileSync(go, '');
    expect(await baseChecked(team)).toMatchObject({ outcome: 'failed', failures: 'not ok 1 - needs a fix' });
    first.open();
    await second.reached;
    const { head } = await team.get();
    await team.event('team.published', ({ data }) => data.head === head);
    expect(pushed()).toBe('');

    second.open();
    expect(pushed() === '' && (await team.rests()).head).toBe(pushed());
    for (const agent of ['task-1', 'task-2'])
      expect(team.heard(agent).match(/already fail[\s\S]*?needs a fix/g)).toHaveLength(1);
    expect(await team.list('/merges')).toMatchObject([
      { verified: false, reason: expect.stringContaining('needs a fix') },
      { verified: true },
    ]);
    expect((await team.get('/report')).markdown).toMatch(/Early .*not verified/);
  });

  test("new settings do not turn the team's own breakage into a red base", async () => {
    const scripts = { 'task-1': adds('bad'), 'task-2': [[write('b', '')], 'Done.', [bash('rm bad')], 'Done.'] };
    const team = await muster.team({ files: { a: '' }, verify: '! test -e bad', verifyOn: 'end', scripts });
    await job(team, 'Break');
    await team.rests('stalled');
    await team.patch('', { verifyOn: 'task' });
    await job(team, 'Next');
    expect(await team.rests()).toMatchObject({ baseCheck: 'passed' });
    expect(await statuses(team)).toEqual(['landed', 'failed', 'landed']);
  });

  test('its verdict serves the next team, unless the settings differ, and outlives the first', async () => {
    const [repo, log] = [muster.repo(), muster.path('log')];
    const verify = `echo >>${log}`;
    const first = await muster.team({ repo, verify });
    await baseChecked(first);
    await first.request('DELETE', '');
    expect(await baseChecked(await muster.team({ repo, verify }))).toMatchObject({ outcome: 'passed' });
    expect(runs(log)).toBe(1);
    await baseChecked(await muster.team({ repo, verify, setup: 'true' }));
    expect(runs(log)).toBe(2);
  });

  test("another team's red verdict lets nothing through on a base that is green by now", async () => {
    const [repo, down] = [muster.repo(), flag('down')];
    const verify = `! test -e ${down} && ! test -e broken`;
    await baseChecked(await muster.team({ repo, verify }));
    rmSync(down);
    const scripts = { 'team-lead': [[write('broken', '')], 'Done.', [bash('mv broken fine')], 'Done.'] };
    const team = await muster.team({ repo, verify, scripts });
    expect(await baseChecked(team)).toMatchObject({ outcome: 'failed' });
    expect(await team.rests()).toMatchObject({ baseCheck: 'passed' });
    expect(await statuses(team)).toEqual(['failed', 'landed']);
  });

  describe('with onRedBase stop', () => {
    async function stopped(verify) {
      const held = gate();
      const scripts = { 'team-lead': [held.hold([write('b', '')]), 'Done.'] };
      const team = await muster.team({ files: { a: '' }, verify, onRedBase: 'stop', scripts });
      const { reason } = await team.rests('stalled');
      held.open();
      return { team, reason };
    }

    test('no more is spent, also through a resume that finds it red again', async () => {
      const down = flag('down');
      const { team, reason } = await stopped(`! test -e ${down}`);
      expect(reason).toMatch(/^verify fails on the base: .*onRedBase/);
      await team.post('/resume');
      await team.stallsOn('base');
      expect(team.asked('team-lead').length).toBeLessThanOrEqual(1);
      rmSync(down);
      await team.post('/resume');
      await team.rests();
      expect(team.heard('team-lead')).not.toContain('already fail');
    });

    test('a sync that brings the mend sets it going', async () => {
      const { team } = await stopped('cat fix');
      commitFiles(team.repo, { fix: '' });
      await team.post('/sync');
      await team.rests();
      expect(team.files()).toEqual(['a', 'b', 'fix']);
    });

    test('so does choosing to land, after which the lead is not asked to mend what it did not break', async () => {
      const { team } = await stopped('false');
      await team.patch('', { onRedBase: 'land' });
      expect(await team.stallsOn('head')).toMatch(/^verify fails on the team's head/);
      expect(team.files()).toEqual(['a', 'b']);
      expect(team.heard('team-lead')).toContain('Leave other failures alone');
    });

    test('checks that cannot run stop it too', async () => {
      expect((await stopped('no-such-program')).reason).toMatch(/^The checks could not run on the base/);
    });
  });
});

describe('the last check starts from nothing', () => {
  // What is not listed is not built, but stays in `dist` from an earlier run.
  const project = {
    files: { '.gitignore': 'dist\n', 'a.src': '', 'b.src': '', list: '*.src' },
    verify: 'mkdir -p dist && cp $(cat list) dist && cat dist/a.src dist/b.src',
  };
  const unlists = adds('list', 'a.src');

  async function chain(...scripts) {
    const byName = Object.fromEntries(scripts.map((script, place) => [`task-${place + 1}`, script]));
    const team = await muster.team({ ...project, scripts: byName });
    await team.post('/pause');
    for (const place of scripts.keys()) await job(team, 'Part', { blockedBy: place > 0 ? [String(place)] : [] });
    await team.post('/resume');
    return team;
  }

  test('and so does that of any change which deletes a file', async () => {
    const deletes = [[bash('rm b.src')], 'Done.', [bash('git checkout b.src; touch d')], 'Done.'];
    const team = await chain(adds('c.src'), deletes, adds('e'));
    await team.rests();
    expect(await statuses(team)).toEqual(['landed', 'failed', 'landed', 'landed']);
  });

  test('so the last change cannot lean on what an earlier run built', async () => {
    const team = await chain(adds('c.src'), [...unlists, ...adds('list', 'a.src b.src')]);
    await team.rests();
    expect(await statuses(team)).toEqual(['landed', 'failed', 'landed']);
  });

  test.each([
    ['completing', ['Nothing to do.']],
    ['stalling as verified', [[call('TaskUpdate', { taskId: '2', status: 'failed', result: 'No.' })], 'No.']],
  ])('an earlier change that did keeps the team from %s', async (_, last) => {
    const team = await chain(unlists, last);
    expect(await team.rests('stalled')).toMatchObject({ verified: false });
    expect((await team.get('/report')).verification.check.reason).toContain('b.src');
  });

  test('the author of a later change is told that the branch is broken', async () => {
    const team = await chain(unlists, [...adds('c'), ...adds('list', '*.src')]);
    await team.rests();
    expect(team.heard('task-2')).toContain('an earlier change broke it');
  });

  test("and is the last landing's own, with no further run", async () => {
    const log = muster.path('log');
    const team = await muster.team({ files: { a: '' }, verify: `echo >>${log}`, scripts: { 'team-lead': adds('b') } });
    expect((await team.rests()).head).toBe(tip(team.repo, team.branch));
    expect(runs(log)).toBe(2);
  });
});

test('the author gets the command and the failures, and anyone can ask for the whole output', async () => {
  const suite = `for i in $(seq 3000); do echo "ok $i - copes with an error"; test -e bad -a $i = 1500 && echo "not ok - sums" && echo "  expected 3"; done; ! test -e bad`;
  const whole = ({ latest }) => [call('TaskOutput', { task_id: /check-\d+/.exec(latest)[0] })];
  const scripts = { 'team-lead': [[write('bad', '')], 'Done.', whole, [bash('mv bad good')], 'Done.'] };
  const team = await muster.team({ files: { 'suite.sh': suite }, verify: 'bash suite.sh', scripts });
  await team.rests();
  const { latest } = await team.reaches('team-lead', 2);
  expect(latest).toContain('$ bash suite.sh\nnot ok - sums\n  expected 3\n');
  expect(latest).not.toContain('copes');
  expect(team.results('team-lead', 2)[0].text.match(/copes/g)).toHaveLength(3_000);

  const [{ reason, checkId }] = await team.list('/merges');
  expect(reason).toBe('"bash suite.sh" exited with 1: not ok - sums');
  const logs = await muster.cli(['logs', team.name, '--check', checkId], { env: { MUSTER_URL: muster.url } }).exited;
  expect(logs.stdout.match(/copes/g)).toHaveLength(3_000);
  const other = await muster.team();
  expect((await other.request('GET', `/checks/${checkId}`)).status).toBe(404);
});
