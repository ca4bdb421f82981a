import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fingerprint, leadRuns, tip } from '../landing/support.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { clone, finished, printed, refusal } from './support.ts';

const muster = sharedMuster();

describe('a partial clone', () => {
  const long = (last) => `${Array.from({ length: 200 }, (_, line) => `line ${line}`).join('\n')}\n${last}\n`;
  function origin() {
    const repo = muster.repo({ 'src/a': long('old'), top: '' });
    git(repo, 'config', 'uploadpack.allowFilter', 'true');
    commitFiles(repo, { 'src/a': long('middle') });
    commitFiles(repo, { 'src/a': long('new') });
    return repo;
  }

  test.each([
    [['--filter=blob:none']],
    [['--filter=tree:0']],
    [['--filter=blob:none', '--sparse']],
    [['--filter=tree:0', '--depth=2']],
  ])('made with %s gives agents its history, gets the branch and pushes it', async (flags) => {
    const remote = origin();
    const repo = clone(muster, remote, ...flags);
    git(repo, 'commit', '--quiet', '--allow-empty', '--message', 'Not pushed');
    const before = fingerprint(repo);
    const team = await finished(muster, {
      repo,
      push: true,
      scripts: leadRuns('git show HEAD~2:src/a | tail -1; echo mine >> src/a'),
    });
    expect(printed(team)).toBe('middle');
    expect(team.view).toMatchObject({ published: true, reason: null });
    expect([tip(repo, team.branch), tip(remote, team.branch)]).toEqual([team.view.head, team.view.head]);
    expect(fingerprint(repo)).toEqual(before);
    expect(team.show('src/a')).toBe(`${long('new')}mine\n`);
    git(repo, 'fsck');
  });

  test('stays partial, can be synced with, and is refused with the cause while its remote is away', async () => {
    const remote = origin();
    const repo = clone(muster, remote, '--filter=blob:none');
    renameSync(remote, `${remote}.away`);
    expect((await refusal(muster, { repo })).detail).toMatch(/partial clone.*origin.*does not appear/);
    renameSync(`${remote}.away`, remote);

    const objects = () => readdirSync(join(repo, '.git/objects'), { recursive: true });
    const before = objects();
    const team = await muster.team({ repo });
    await team.event('team.published');
    expect(objects()).toEqual(before);

    commitFiles(remote, { top: 'passing' });
    commitFiles(remote, { top: 'latest' });
    git(repo, 'pull', '--quiet');
    await team.post('/sync');
    expect((await team.rests()).head).toBe(tip(remote));
  });
});

test.each([
  ['with commits', (repo) => commitFiles(repo, { a: '' }), ['a', 'b']],
  ['that is empty', () => undefined, ['b']],
])('a SHA-256 repository %s works by URL', async (_, fill, files) => {
  const repo = muster.path('sha256');
  git(muster.dir, 'init', '--quiet', '--object-format=sha256', '--initial-branch=main', repo);
  fill(repo);
  const team = await finished(muster, { repo: `file://${repo}`, push: true, scripts: leadRuns('touch b') });
  expect(team.view).toMatchObject({ published: true, head: expect.stringMatching(/^\w{64}$/) });
  expect(git(repo, 'ls-tree', '--name-only', team.branch).trim().split('\n')).toEqual(files);
});
