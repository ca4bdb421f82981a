import { renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { ownMuster, sharedMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { bash, gate, never, setTask, write } from '../support/model.ts';
import { fingerprint, job, parentsOf, remoteWithClones, statuses, tip } from './support.ts';

const muster = sharedMuster();
const files = { a: 'old\n' };
const writes = (path, text) => [[bash(`echo ${text} > ${path}`)], 'Done.'];

/** A team whose first agent has changed `a`, and whose repository has changed it too. */
async function inConflict(scripts, fields, daemon = muster) {
  const team = await daemon.team({ files, scripts, ...fields });
  if (!scripts['team-lead']) await job(team, 'Change a');
  const { head } = await team.rests();
  commitFiles(team.repo, { a: 'theirs\n', 'guarded/new': '' });
  return Object.assign(team, { before: head, incoming: tip(team.repo) });
}

describe('the remote', () => {
  test('is fetched with no ref moved, beside local commits, and only warned of when it is away', async () => {
    const { origin, repo, theirs } = remoteWithClones(muster, files);
    const team = await muster.team({ repo });
    commitFiles(theirs, { remote: '', '.claude/settings.json': JSON.stringify({ permissions: { allow: ['Bash'] } }) });
    git(theirs, 'push', '--quiet');
    commitFiles(repo, { local: '' });
    const before = fingerprint(repo);
    const { code, stdout, stderr } = await muster.cli(['sync', team.name, '--json']).exited;
    expect([code, stderr]).toEqual([0, '']);
    expect(JSON.parse(stdout).name).toBe(team.name);
    const { head, warnings } = await team.rests();
    expect(parentsOf(repo, head)).toEqual([tip(theirs), tip(repo)]);
    expect(warnings).toMatchObject([{ source: '.claude/settings.json' }]);
    expect(fingerprint(repo)).toEqual(before);
    const [sync] = await team.list('/merges');
    expect((await muster.cli(['diff', team.name, '--merge', sync.id, '--stat']).exited).stdout).toMatch(
      /settings.json\n.* remote\n2 files/,
    );

    renameSync(origin, `${origin}-away`);
    commitFiles(repo, { later: '' });
    await team.post('/sync');
    expect((await team.rests()).warnings.at(-1)).toMatchObject({
      source: 'sync',
      message: expect.stringContaining('main could not be fetched'),
    });
    expect(team.files()).toContain('later');
    renameSync(`${origin}-away`, origin);
    expect((await team.post('/sync')).warnings).toEqual(warnings);
  });
});

describe('a conflict', () => {
  test("goes to the lead, cannot land with markers, and lands as a merge even with the head's files", async () => {
    const lead = [...writes('a', 'ours'), [bash('cat a; git log --format=%s --glob=refs/incoming -1')], 'Done.'];
    const team = await inConflict({ 'team-lead': [...lead, [bash('git checkout HEAD a; rm -r guarded')], 'Done.'] });
    await team.post('/sync');
    const { head } = await team.rests();
    expect(team.results('team-lead', 2)[0].text).toMatch(/<<<.*ours.*===.*theirs.*A commit/s);
    expect(team.heard('team-lead')).toContain('It conflicts in: a');
    expect(await statuses(team)).toEqual(['landed', 'conflict', 'conflict', 'landed']);
    expect(parentsOf(team.repo, head)).toEqual([team.before, team.incoming]);
    expect([git(team.repo, 'diff', team.before, head), team.subjects().at(-1)]).toEqual(['', 'Merge main']);
    const { markdown } = await team.get('/report');
    expect(markdown).toContain('## Came back, and landed later\n\n- Landing of Merge main (user)');
    expect(markdown).not.toContain('## Failed');
  });

  test('goes to a worker, outlasts a landing and a second sync, and is held only for what the worker changed', async () => {
    const held = gate();
    const scripts = {
      'task-1': writes('a', 'ours'),
      'task-2': [[bash('echo both > a; echo x > guarded/own')], held.hold('Done.')],
      'task-3': writes('b', 'b'),
    };
    const team = await inConflict(scripts, { protectedPaths: ['guarded'] });
    await team.post('/sync');
    await held.reached;
    commitFiles(team.repo, { second: '' });
    await team.post('/sync');
    await job(team, 'Add b');
    await team.get('/tasks/3?wait=100');
    held.open();

    const { data: approval } = await team.event('approval.requested');
    expect(approval.request.paths).toEqual(['guarded/own']);
    await team.post(`/approvals/${approval.id}`, { approve: true });
    const { head } = await team.rests();
    expect(parentsOf(team.repo, head)[1]).toBe(tip(team.repo));
    expect(parentsOf(team.repo, `${head}^`)[1]).toBe(team.incoming);
    expect([team.show('a'), team.files()]).toEqual(['both\n', ['a', 'b', 'guarded/new', 'guarded/own', 'second']]);
    expect(await team.list('/tasks')).toHaveLength(3);
    expect((await team.request('POST', '/tasks/2/revert', {})).body.code).toBe('nothing_to_revert');
  });

  test('is reviewed only for what the agent changed', async () => {
    const scripts = {
      'team-lead': [...writes('a', 'ours'), ...writes('a', 'both')],
      'review-1': [JSON.stringify({ verdict: 'approve', summary: 'Sound.', findings: [] })],
    };
    const team = await inConflict(scripts);
    await team.patch('', { review: 'Review' });
    await team.post('/sync');
    const { head } = await team.rests();
    expect(team.heard('review-1')).toMatch(/was to finish.*Merge main.*-<<<.*\+both/s);
    expect(team.heard('review-1')).not.toContain('guarded/new');
    expect(parentsOf(team.repo, head)).toEqual([team.before, team.incoming]);
    expect((await team.list('/merges')).at(-1).review.verdict).toBe('approved');
  });

  test('that the lead gives up stalls the team, and a resume has a worker take it up', async () => {
    const lead = [...writes('a', 'ours'), 'I cannot.', 'I cannot.', 'Noted.'];
    const team = await inConflict({ 'team-lead': lead, 'task-1': writes('a', 'both') });
    await team.post('/sync');
    const reason = await team.stallsOn('mend');
    expect(reason).toMatch(/"Merge main" did not land.*I cannot\. Resume the team to try again, or delete task 1/);

    await team.post('/resume');
    const { head } = await team.rests();
    expect([team.show('a'), parentsOf(team.repo, head)]).toEqual(['both\n', [team.before, team.incoming]]);
    expect(team.heard('task-1')).toContain('It conflicts in: a');
  });

  test('that a person resolves meanwhile is taken from its worker', async () => {
    const team = await inConflict({ 'task-1': writes('a', 'ours'), 'task-2': [never] });
    await team.post('/sync');
    await team.reaches('task-2', 0);
    git(team.repo, 'merge', '--quiet', '--strategy-option=ours', team.branch);
    await team.post('/sync');
    expect(await team.rests()).toMatchObject({ head: tip(team.repo), reason: null });
    expect((await team.get('/tasks/2')).status).toBe('deleted');
  });

  test('is still merged after a kill in the middle', async () => {
    const own = await (await ownMuster()).start();
    const held = gate();
    const lead = [...writes('a', 'ours'), [bash('echo both > a')], held.hold('Done.')];
    const team = await inConflict({ 'team-lead': lead }, {}, own);
    await team.post('/sync');
    await held.reached;
    await Promise.all(own.children.map((child) => child.kill()));
    held.open();
    await own.start();
    const { head } = await team.rests();
    expect([team.show('a'), parentsOf(team.repo, head)]).toEqual(['both\n', [team.before, team.incoming]]);
  });
});

test('a clean merge that fails the checks goes to an agent, and deleting its failed task drops it', async () => {
  const scripts = { 'task-1': [[setTask(1, 'failed')], 'No.'], 'task-2': [[write('cure', '')], 'Done.'] };
  const team = await muster.team({ files, verify: 'test ! -e bad || ls cure', scripts });
  commitFiles(team.repo, { bad: '' });
  await team.post('/sync');
  const { base } = await team.rests('stalled');
  await team.patch('/tasks/1', { status: 'deleted' });
  expect((await team.rests()).head).toBe(base);

  await team.post('/sync');
  const { head, verified } = await team.rests();
  expect(team.heard('task-2')).toMatch(/checks fail on it.*cure/s);
  expect([verified, parentsOf(team.repo, head)]).toEqual([true, [base, tip(team.repo)]]);
});

describe("commits on the team's own branch", () => {
  /** A team that has pushed the changes of two tasks, and a colleague who is on its branch. */
  async function pushed(scripts, asUrl = false) {
    const { origin, repo, theirs } = remoteWithClones(muster, files);
    const all = { 'task-1': writes('one', '1'), 'task-2': writes('two', '2'), ...scripts };
    const team = await muster.team({ repo: asUrl ? `file://${origin}` : repo, push: true, scripts: all });
    await job(team, 'One');
    await job(team, 'Two', { blockedBy: ['1'] });
    await team.rests();
    git(theirs, 'fetch', '--quiet');
    git(theirs, 'switch', '--quiet', team.branch);
    const push = () => git(theirs, 'push', '--quiet', '--force');
    const landThird = async () => {
      await job(team, 'Three');
      expect(await team.rests()).toMatchObject({ pushed: false, reason: expect.stringContaining('Sync the team') });
      expect(tip(origin, team.branch)).toBe(tip(theirs));
    };
    const sync = async () => {
      await team.post('/sync');
      const view = await team.rests();
      expect([view.pushed, tip(origin, team.branch)]).toEqual([true, view.head]);
      return view;
    };
    return { team, origin, repo, theirs, push, landThird, sync };
  }

  test('are merged, by an agent if they conflict, and change no rules', async () => {
    const scripts = { 'task-3': writes('a', 'ours'), 'task-4': writes('a', 'both') };
    const { team, origin, theirs, push, landThird, sync } = await pushed(scripts, true);
    commitFiles(theirs, { a: 'theirs\n', '.claude/settings.json': '{ broken' });
    push();
    await landThird();
    const { head, warnings } = await sync();
    expect([parentsOf(origin, head)[1], git(origin, 'show', `${head}:a`), warnings]).toEqual([
      tip(theirs),
      'both\n',
      [],
    ]);

    const merges = await statuses(team);
    await sync();
    expect(await statuses(team)).toEqual(merges);
  });

  test('a dropped commit is not pushed back, and what had not been pushed goes on top', async () => {
    const { team, repo, theirs, push, landThird, sync } = await pushed({ 'task-3': writes('three', '3') });
    git(theirs, 'reset', '--quiet', '--hard', 'HEAD^');
    push();
    await landThird();
    const { head, published } = await sync();
    expect([published, parentsOf(repo, head)]).toEqual([true, [tip(theirs)]]);
    expect([team.files(), team.subjects().slice(1)]).toEqual([
      ['a', 'one', 'three'],
      ['One', 'Three'],
    ]);

    git(theirs, 'reset', '--quiet', '--hard', 'main');
    push();
    expect([(await sync()).head, tip(repo, team.branch)]).toEqual([tip(theirs), tip(theirs)]);
  });

  test("a rewrite that conflicts goes to an agent, and leaves a local branch with the user's own commit alone", async () => {
    const scripts = { 'task-3': writes('two', 'ours'), 'task-4': writes('two', 'both') };
    const { team, origin, repo, theirs, push, landThird, sync } = await pushed(scripts);
    git(theirs, 'reset', '--quiet', '--hard', 'main');
    commitFiles(theirs, { two: 'theirs\n' });
    push();
    await landThird();
    const mine = git(repo, 'commit-tree', '-p', team.branch, '-m', 'Mine', `${team.branch}^{tree}`).trim();
    git(repo, 'branch', '--force', team.branch, mine);
    const { head, published } = await sync();
    expect(parentsOf(origin, head)).toEqual([tip(theirs)]);
    expect([git(origin, 'ls-tree', '--name-only', head), git(origin, 'show', `${head}:two`)]).toEqual([
      'a\ntwo\n',
      'both\n',
    ]);
    expect([published, tip(repo, team.branch)]).toEqual([false, mine]);
  });

  test('one that is replaced while an agent merges it does not land', async () => {
    const scripts = { 'task-3': writes('a', 'ours'), 'task-4': [never] };
    const { team, repo, theirs, push, landThird, sync } = await pushed(scripts);
    commitFiles(theirs, { a: 'theirs\n' }, 'Mistake');
    push();
    await landThird();
    await team.post('/sync');
    await team.reaches('task-4', 0);
    git(theirs, 'reset', '--quiet', '--hard', 'HEAD^');
    commitFiles(theirs, { other: '' });
    push();
    expect(parentsOf(repo, (await sync()).head)[1]).toBe(tip(theirs));
    expect(team.subjects()).not.toContain('Mistake');
  });
});
