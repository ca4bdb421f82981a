import { execSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedMuster } from '../support/fixtures.ts';
import { commitFiles, git, writeFiles } from '../support/git.ts';
import { bash, gate, setTask, write } from '../support/model.ts';
import { fingerprint, leadRuns, mirrorOf, statuses, tip } from './support.ts';

const muster = sharedMuster();
const files = { 'a.txt': 'start\n' };
const addsB = { 'team-lead': [[write('b', 'new')], 'Done.'] };

async function finished(fields) {
  const team = await muster.team(fields);
  return Object.assign(team, { view: await team.rests() });
}

function clone(from, ...flags) {
  const dir = muster.path('clone');
  git(muster.dir, 'clone', '--quiet', ...flags, `file://${from}`, dir);
  return dir;
}

const refusal = async (body) => (await muster.request('POST', '/v1/teams', body)).body;

/** Runs the command that a team's reason ends with. */
function rescue({ reason }, cwd) {
  execSync(/git fetch (?!.*git fetch).*$/.exec(reason)[0], { cwd, env: { PATH: process.env.PATH }, stdio: 'pipe' });
  return tip(cwd, 'FETCH_HEAD');
}

describe('what an agent does', () => {
  test('binary files, modes, links, odd names and a file that becomes a folder land as they are', async () => {
    const team = await finished({
      files: { ...files, run: '', swap: '', crlf: 'a\r\n' },
      scripts: leadRuns(
        'chmod +x run',
        String.raw`printf '\0\1' > bin; ln -s /nowhere link; rm swap; mkdir swap; touch -- swap/in $'-é\n*'; printf 'b\r\n' >> crlf`,
      ),
    });
    expect(team.files()).toEqual(['-é\n*', 'a.txt', 'bin', 'crlf', 'link', 'run', 'swap/in']);
    expect(git(team.repo, 'ls-tree', '--format=%(objectmode)', team.branch, 'link', 'run')).toBe('120000\n100755\n');
    expect(['bin', 'link', 'crlf'].map(team.show)).toEqual(['\0\x01', '/nowhere', 'a\r\nb\r\n']);
    expect((await team.get('/diff')).files).toContainEqual(
      expect.objectContaining({ path: 'bin', additions: null, deletions: null }),
    );
  });

  test('its commits, stashes and branches come to one commit of the files that it ends with', async () => {
    const team = await finished({
      files,
      scripts: leadRuns(
        'touch committed && git add . && git commit -qm Mine && git switch -qc side',
        'echo stashed >> a.txt && git stash -q',
        'git stash pop -q && git checkout -q --detach && touch loose && git gc -q --prune=now',
      ),
    });
    expect([0, 1, 2].map((step) => team.results('team-lead', step)[0].isError)).toEqual([false, false, false]);
    expect(team.files()).toEqual(['a.txt', 'committed', 'loose']);
    expect(team.show('a.txt')).toBe('start\nstashed\n');
    expect(team.subjects()).toHaveLength(2);
    expect(git(team.repo, 'for-each-ref', '--format=%(refname:short)')).toBe(`main\n${team.branch}\n`);
  });

  test('an ignored file lands only while git would track it', async () => {
    const team = await finished({
      files: { 'kept.log': '', 'untracked.log': '', 'swap.log': '' },
      scripts: {
        'team-lead': [
          [bash('mkdir deps; touch deps/lib'), write('.gitignore', 'deps\n*.log\n')],
          [
            bash(
              'rm swap.log; mkdir swap.log; touch forced.log plain.log; git add -f forced.log; git rm -q --cached untracked.log',
            ),
          ],
          'Done.',
        ],
      },
    });
    expect(team.files()).toEqual(['.gitignore', 'forced.log', 'kept.log']);
  });

  test('nested repositories land as plain files, with or without commits', async () => {
    const team = await finished({
      files,
      scripts: leadRuns(
        'git init -q app && cd app && touch x && git add . && git commit -qm x && cd .. && git add . && git commit -qm app',
        'git init -q new && git init -q new/inner && git init -q empty && touch new/y new/inner/z app/later',
      ),
    });
    expect(team.files()).toEqual(['a.txt', 'app/later', 'app/x', 'new/inner/z', 'new/y']);
  });
});

describe('submodules', () => {
  const LINK = '1'.repeat(40);
  function withLink(others) {
    const repo = muster.repo(others);
    git(repo, 'update-index', '--add', '--cacheinfo', `160000,${LINK},lib`);
    git(repo, 'commit', '--quiet', '--message', 'Link');
    return repo;
  }

  test('files written inside one are sent back, and the link is as it was once they are moved', async () => {
    const team = await finished({
      repo: withLink({ '.gitmodules': '[submodule "lib"]\n\tpath = lib\n\turl = ../lib\n' }),
      scripts: { 'team-lead': [[bash('echo work > lib/x')], 'Done.', [bash('mv lib/x x')], 'Moved.'] },
    });
    expect(await statuses(team)).toEqual(['failed', 'landed']);
    expect(team.heard('team-lead')).toContain('inside a submodule cannot land: lib');
    expect(tip(team.repo, `${team.branch}:lib`)).toBe(LINK);
    expect(team.show('x')).toBe('work\n');
  });

  test("what setup puts in one is not the agent's work", async () => {
    const team = await finished({
      repo: withLink({ '.gitmodules': '[submodule "lib"]\n\tpath = lib\n\turl = ../lib\n' }),
      setup: 'echo fetched > lib/x',
      scripts: leadRuns('cp lib/x x'),
    });
    expect([tip(team.repo, `${team.branch}:lib`), team.show('x')]).toEqual([LINK, 'fetched\n']);
  });

  test('an agent whose copy of one is behind does not move it back', async () => {
    const repo = muster.repo({ '.gitmodules': '[submodule "lib"]\n\tpath = lib\n\turl = ../lib\n' });
    const add = 'git init -q lib && git -C lib commit -q --allow-empty -m x && git -C lib tag v1';
    const team = await finished({ repo, scripts: { 'team-lead': [[bash(add)], 'Done.', [bash('touch b')], 'Done.'] } });
    git(repo, 'merge', '--quiet', team.branch);
    git(repo, 'update-index', '--cacheinfo', `160000,${LINK},lib`);
    git(repo, 'commit', '--quiet', '--message', 'Move the link');
    await team.post('/sync');
    await team.rests();
    await team.post('/messages', { to: 'team-lead', content: 'Add b.' });
    await team.rests();
    expect(team.files()).toEqual(['.gitmodules', 'b', 'lib']);
    expect(tip(repo, `${team.branch}:lib`)).toBe(LINK);
  });

  test('a link that .gitmodules does not name gives way to the files written there', async () => {
    const team = await finished({ repo: withLink(files), scripts: leadRuns('touch lib/x') });
    expect(team.files()).toEqual(['a.txt', 'lib/x']);
  });

  test('one that is checked out lands as a link, but not with edits or at a commit that its remote lacks', async () => {
    const add = [
      'git init -q "$HOME/lib" && echo 1 > "$HOME/lib/x" && git -C "$HOME/lib" add . && git -C "$HOME/lib" commit -qm x',
      'git -c protocol.file.allow=always submodule -q add "$HOME/lib" lib && git -C lib rev-parse HEAD && echo 2 > lib/x',
    ].join(' && ');
    const team = await finished({
      files,
      scripts: {
        'team-lead': [
          [bash(add)],
          'Done.',
          [bash('git -C lib commit -qam mine')],
          'Done.',
          [bash('git -C lib reset -q --hard HEAD~')],
          'Done.',
        ],
      },
    });
    expect(await statuses(team)).toEqual(['failed', 'failed', 'landed']);
    expect(tip(team.repo, `${team.branch}:lib`)).toBe(team.results('team-lead', 0)[0].text.trim());
  });
});

describe('sources', () => {
  const twoCommits = () => {
    const repo = muster.repo({ 'src/a': '1' });
    commitFiles(repo, { 'src/a': '2' });
    return repo;
  };
  const prepared = (repo, ...args) => {
    git(repo, ...args);
    return repo;
  };

  test.each([
    ['a shallow clone', () => clone(twoCommits(), '--depth=1'), '2'],
    ['a detached checkout', () => prepared(twoCommits(), 'checkout', '--quiet', 'HEAD~'), '1'],
    ['a bare repository', () => clone(twoCommits(), '--bare'), '2'],
    [
      'a linked worktree',
      () => `${prepared(twoCommits(), 'worktree', 'add', '--quiet', 'linked', 'HEAD~')}/linked`,
      '1',
    ],
    ['a folder inside a repository', () => `${twoCommits()}/src`, '2'],
  ])('%s gets the branch, on top of its HEAD', async (_, make, content) => {
    const team = await finished({ repo: make(), scripts: addsB });
    expect(team.view).toMatchObject({ published: true, reason: null });
    expect([team.show('src/a'), team.show('b')]).toEqual([content, 'new']);
    expect(tip(team.repo, `${team.branch}~`)).toBe(tip(team.repo));
  });

  test('a repository with no commit gets the branch, and its own stays unborn', async () => {
    const repo = muster.path('empty');
    git(muster.dir, 'init', '--quiet', repo);
    const team = await finished({ repo, scripts: addsB });
    expect(team.files()).toEqual(['b']);
    expect(git(repo, 'for-each-ref', '--format=%(refname:short)')).toBe(`${team.branch}\n`);
  });

  test('a URL is written to only with push, and the work can always be cloned from the server', async () => {
    const origin = twoCommits();
    git(origin, 'tag', '--annotate', '--message=v1', 'v1', 'HEAD~');
    const team = await finished({ repo: `file://${origin}`, baseRef: 'v1', scripts: addsB });
    expect(team.view).toMatchObject({ published: false, reason: null, base: tip(origin, 'HEAD~') });
    expect(git(origin, 'branch', '--list', team.branch)).toBe('');
    expect(tip(mirrorOf(team), team.branch)).toBe(team.view.head);

    await team.patch('', { push: true });
    expect((await team.rests()).published).toBe(true);
    expect(tip(origin, team.branch)).toBe(team.view.head);
  });

  test('an unknown ref and a folder that is no repository are refused with the cause', async () => {
    expect((await refusal({ repo: muster.repo(), baseRef: 'nope' })).detail).toContain('"nope"');
    expect((await refusal({ repo: muster.env.HOME })).detail).toContain('not a git repository');
  });
});

describe("the user's checkout", () => {
  test('nothing in it changes but the branch, no hook runs, and uncommitted files stay out', async () => {
    const repo = muster.repo(files);
    const marker = muster.path('hook-ran');
    for (const hook of ['reference-transaction', 'post-index-change', 'pre-auto-gc', 'post-checkout']) {
      writeFiles(repo, { [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch ${marker}\n` });
      chmodSync(join(repo, '.git/hooks', hook), 0o755);
    }
    writeFiles(repo, { 'a.txt': 'dirty\n', untracked: '' });
    const before = fingerprint(repo);
    const team = await finished({ repo, scripts: addsB });
    expect(fingerprint(repo)).toEqual(before);
    expect(existsSync(marker)).toBe(false);
    expect([team.files(), team.show('a.txt')]).toEqual([['a.txt', 'b'], 'start\n']);
  });

  test('includeDirty takes along what git status shows, and leaves the checkout alone', async () => {
    const repo = muster.repo({ ...files, gone: '', 'sparse.log': '' });
    commitFiles(repo, { '.gitignore': '*.log\n' });
    git(repo, 'update-index', '--skip-worktree', 'sparse.log');
    for (const name of ['gone', 'sparse.log']) rmSync(join(repo, name));
    writeFiles(repo, {
      'a.txt': 'dirty\n',
      new: '',
      'x.log': '',
      'forced.log': '',
      own: '',
      '.git/info/exclude': 'own',
    });
    git(repo, 'add', '--force', 'forced.log');
    const before = fingerprint(repo);
    const team = await finished({ repo, includeDirty: true, scripts: leadRuns('cp a.txt b') });
    expect(fingerprint(repo)).toEqual(before);
    expect(team.files()).toEqual(['.gitignore', 'a.txt', 'b', 'forced.log', 'new', 'sparse.log']);
    expect(team.show('b')).toBe('dirty\n');
  });

  test('includeDirty never commits in the clear what a filter encrypts', async () => {
    const repo = muster.repo({ '.gitattributes': 'secret filter=crypt\n' });
    git(repo, 'config', 'filter.crypt.clean', 'tr a-z n-za-m');
    commitFiles(repo, { secret: 'clear' });
    writeFiles(repo, { new: '' });
    const team = await muster.team({ repo, includeDirty: true });
    await team.rests('idle');
    expect(git(mirrorOf(team), 'show', `${team.branch}:secret`)).toBe('pyrne');

    writeFiles(repo, { secret: 'changed' });
    expect((await refusal({ repo, includeDirty: true })).detail).toMatch(/filter.*secret/);
  });

  test('the files that .worktreeinclude names reach agents and verify, and are never saved', async () => {
    const repo = muster.repo({ '.gitignore': '.env\nother\n', '.worktreeinclude': '\uFEFF.env\r\nloose\r\n' });
    writeFiles(repo, { '.env': 'KEY=1', other: '', loose: '' });
    const team = await finished({
      repo,
      verify: 'test -e .env',
      scripts: leadRuns("cat .env; ls; git add -f .env; echo '!.env' > .gitignore"),
    });
    expect(team.results('team-lead', 0)[0].text.trim()).toBe('KEY=1');
    expect(team.files()).toEqual(['.gitignore', '.worktreeinclude']);
    expect(git(mirrorOf(team), 'log', '--all', '--format=%H', '--', '.env')).toBe('');
  });
});

describe('publishing', () => {
  /** `meddle` runs once the branch exists, and before the lead's change lands. */
  async function meddledWith(meddle, repo = muster.repo(files)) {
    const start = gate();
    const team = await muster.team({ repo, scripts: { 'team-lead': [start.hold([write('b', 'new')]), 'Done.'] } });
    await team.event('team.published');
    meddle(team);
    start.open();
    return Object.assign(team, { view: await team.rests() });
  }

  test('a branch that is checked out is left alone; the rescue command works, and resume publishes later', async () => {
    const team = await meddledWith(({ repo, branch }) => git(repo, 'switch', '--quiet', branch));
    expect(team.view).toMatchObject({ published: false, reason: expect.stringContaining('checked out') });
    expect(tip(team.repo)).toBe(team.view.base);
    expect(rescue(team.view, team.repo)).toBe(team.view.head);

    git(team.repo, 'switch', '--quiet', 'main');
    await team.post('/resume');
    expect(await team.rests()).toMatchObject({ published: true, reason: null });
    expect(team.show('b')).toBe('new');
  });

  test("the user's own commit on the branch is never overwritten, and merging the work in settles it", async () => {
    const team = await meddledWith(({ repo, branch }) => {
      commitFiles(repo, { mine: '' });
      git(repo, 'branch', '--force', branch);
    });
    expect(team.view).toMatchObject({ published: false, reason: expect.stringContaining('non-fast-forward') });
    expect(team.files()).toEqual(['a.txt', 'mine']);

    git(team.repo, 'merge', '--quiet', '--no-edit', rescue(team.view, team.repo));
    git(team.repo, 'branch', '--force', team.branch);
    await team.post('/resume');
    expect(await team.rests()).toMatchObject({ published: true, reason: null });
    expect(tip(team.repo, team.branch)).toBe(tip(team.repo));
  });

  test("a deleted team's name is refused at once while its branch is in the way", async () => {
    const { name, repo, branch, path } = await finished({ files, scripts: addsB });
    await muster.ok('DELETE', path);
    const taken = (text) => ({ code: 'name_taken', detail: expect.stringContaining(text) });
    expect(await refusal({ name, repo })).toMatchObject(taken(`already has a branch ${branch}`));
    expect(await refusal({ name, repo: `file://${repo}`, push: true })).toMatchObject(taken(branch));
    git(repo, 'branch', 'muster/deep/er');
    expect(await refusal({ name: 'deep', repo })).toMatchObject(taken('muster/deep/er'));
    expect((await muster.team({ name, repo, baseRef: branch })).name).toBe(name);
  });

  test('the work outlives a shallow clone that was replaced', async () => {
    const origin = muster.repo(files);
    commitFiles(origin, { c: '' });
    const replace = ({ repo }) => {
      rmSync(repo, { recursive: true });
      git(muster.dir, 'init', '--quiet', repo);
    };
    const team = await meddledWith(replace, clone(origin, '--depth=1'));
    expect(team.view).toMatchObject({ published: false, reason: expect.stringContaining('lacks the history') });
    expect(rescue(team.view, team.repo)).toBe(team.view.head);
  });

  test('push reaches the remote, whatever its name, and a missing one is reported', async () => {
    const origin = muster.repo(files);
    const repo = clone(origin, '--origin=upstream');
    const before = fingerprint(repo);
    const team = await finished({ repo, push: true, scripts: addsB });
    expect([tip(origin, team.branch), tip(repo, team.branch)]).toEqual([team.view.head, team.view.head]);
    expect(fingerprint(repo)).toEqual(before);

    const lonely = await finished({ repo: origin, push: true, scripts: addsB });
    expect(lonely.view).toMatchObject({ published: false, reason: expect.stringContaining('no remote') });
  });
});

describe('sync', () => {
  test("merges the source's newer commits once", async () => {
    const team = await finished({ files, scripts: addsB });
    commitFiles(team.repo, { c: '' });
    await team.post('/pause');
    await team.post('/sync');
    await team.post('/sync');
    await team.post('/resume');
    const { head } = await team.rests();
    expect(team.files()).toEqual(['a.txt', 'b', 'c']);
    expect([tip(team.repo, `${head}^1`), tip(team.repo, `${head}^2`)]).toEqual([team.view.head, tip(team.repo)]);
  });

  test('moves a branch with no work of its own forwards, to any ref, but never onto a red commit', async () => {
    const scripts = { 'task-1': [[setTask(1, 'failed')], 'No.'] };
    const team = await muster.team({ files, verify: 'test ! -e bad', scripts });
    git(team.repo, 'switch', '--quiet', '--create', 'next');
    commitFiles(team.repo, { c: '' });
    await team.post('/sync', { ref: 'next' });
    const { head } = await team.rests();
    expect(head).toBe(tip(team.repo));

    commitFiles(team.repo, { bad: '' });
    await team.post('/sync', { ref: 'next' });
    expect(await team.rests('stalled')).toMatchObject({ head, reason: expect.stringContaining('did not land') });
  });
});
