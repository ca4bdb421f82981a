import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { publicAddress } from '../../workspace/source/refs.ts';
import { fingerprint, leadRuns, mirrorOf, tip } from '../landing/support.ts';
import { useMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { bash } from '../support/model.ts';
import { clone, finished, printed, SANDBOXES } from './support.ts';

describe.each(SANDBOXES)('with MUSTER_SANDBOX=%s', (MUSTER_SANDBOX) => {
  const muster = useMuster({ env: { MUSTER_SANDBOX } });

  /** `v1` is annotated and one commit back. `aside` is on a branch that is nobody's base. */
  function tagged() {
    const repo = muster.repo({ a: '1' });
    git(repo, 'tag', '--annotate', '--message=First', 'v1');
    git(repo, 'tag', 'key', 'HEAD:a');
    git(repo, 'switch', '--quiet', '--create', 'private');
    commitFiles(repo, { a: 'aside' });
    git(repo, 'tag', 'aside');
    git(repo, 'switch', '--quiet', 'main');
    commitFiles(repo, { a: '2' });
    return repo;
  }
  const LOOK =
    'git describe | cut -d- -f1,2; git diff --name-only main...HEAD; git diff --name-only origin/main...HEAD';

  test.each([
    ['a path', (origin) => clone(muster, origin)],
    ['a URL', (origin) => `file://${origin}`],
  ])('for %s, commands and verify see the tags, the base branch and the remote', async (_, repoFor) => {
    const origin = tagged();
    const team = await finished(muster, {
      repo: repoFor(origin),
      verify: `test ! -e b || test "$(${LOOK})" = $'v1-2\\nb\\nb'`,
      scripts: leadRuns(
        `touch b; git add b; git commit -qm b; ${LOOK}`,
        'git remote get-url origin; git show aside:a; echo; git for-each-ref --format="%(refname:short)" | xargs; git fsck --no-dangling',
        'git push origin HEAD:refs/heads/mine',
      ),
    });
    expect(printed(team)).toBe('v1-2\nb\nb');
    expect(printed(team, 1)).toBe(`file://${origin}\naside\nmain work origin/HEAD origin/main aside v1`);
    expect(printed(team, 2)).toContain('Muster publishes the branch itself');
    expect((await team.list('/merges')).map(({ status }) => status)).not.toContain('failed');
    expect(git(mirrorOf(team), 'ls-tree', '--name-only', team.branch)).toBe('a\nb\n');
  });

  test.runIf(MUSTER_SANDBOX === 'off')(
    'a team on a topic branch sees that and the default branch, and no credentials',
    async () => {
      const repo = clone(muster, tagged());
      git(repo, 'remote', 'set-url', 'origin', 'https://me:s3cret@forge.invalid/app.git');
      git(repo, 'switch', '--quiet', '--create', 'topic');
      commitFiles(repo, { mine: '' });
      const before = fingerprint(repo);
      const team = await finished(muster, {
        repo,
        scripts: leadRuns(
          'git diff --name-only main...topic; git remote get-url origin; git config --list | grep -c s3cret; git log --all -p | grep -c s3cret; true',
        ),
      });
      expect(printed(team)).toBe('mine\nhttps://forge.invalid/app.git\n0\n0');
      expect(fingerprint(repo)).toEqual(before);
    },
  );

  test('a sync moves them in worktrees that are there already, even with no new commit', async () => {
    const repo = tagged();
    const look = [bash('git describe --abbrev=0; git rev-parse main; git branch --list mine')];
    const team = await finished(muster, {
      repo,
      verify: 'test ! -e c || git describe --abbrev=0 | grep v[23]',
      scripts: { 'team-lead': [[bash('touch b; git branch mine; git gc -q')], 'Done.', look, 'Seen.', look, 'Seen.'] },
    });
    const syncAndLook = async () => {
      await team.post('/sync');
      await team.rests();
      await team.post('/messages', { to: 'team-lead', content: 'Look.' });
      await team.rests();
    };
    commitFiles(repo, { c: '' });
    git(repo, 'tag', '--annotate', '--message=Second', 'v2');
    await syncAndLook();
    expect(printed(team, 2)).toBe(`v2\n${tip(repo)}\n  mine`);

    git(repo, 'tag', '--delete', 'v2');
    git(repo, 'tag', '--annotate', '--message=Third', 'v3');
    await syncAndLook();
    expect(printed(team, 4)).toMatch(/^v3\n/);
  });

  test.runIf(MUSTER_SANDBOX === 'off')('a ref that a sync cannot move is a warning', async () => {
    const repo = tagged();
    const lock = bash('touch "$(git rev-parse --git-common-dir)/refs/heads/main.lock"');
    const team = await finished(muster, { repo, scripts: { 'team-lead': [[lock], 'Done.', [bash('true')], 'Seen.'] } });
    commitFiles(repo, { c: '' });
    await team.post('/sync');
    await team.rests();
    await team.post('/messages', { to: 'team-lead', content: 'Look.' });
    expect((await team.rests()).warnings).toEqual([
      { source: 'git refs', message: expect.stringMatching(/team-lead.*cannot lock ref 'refs\/heads\/main'/) },
    ]);
  });

  test.runIf(MUSTER_SANDBOX === 'off')(
    'thousands of tags are one ref of the hub and one file of a worktree',
    async () => {
      const repo = muster.repo();
      const tag = (n) => `tag v${n}\nfrom ${head}\ntagger T <t@example.com> ${n} +0000\ndata 0\n`;
      const head = tip(repo);
      execFileSync('git', ['fast-import', '--quiet'], {
        cwd: repo,
        input: Array.from({ length: 2000 }, (_, n) => tag(n)).join(''),
      });
      const team = await finished(muster, {
        repo,
        scripts: leadRuns('git tag | wc -l; git describe; find "$(git rev-parse --git-common-dir)" -type f | wc -l'),
      });
      const [tags, described, files] = printed(team).split('\n');
      expect([tags, described]).toEqual(['2000', 'v1999']);
      expect(Number(files)).toBeLessThan(20);
      expect(git(mirrorOf(team), 'for-each-ref').split('\n').length).toBeLessThan(10);
    },
  );
});

test.each([
  ['https://token@forge.invalid/a.git', 'https://forge.invalid/a.git'],
  ['https://me:p@ss@forge.invalid/a.git?private_token=x', 'https://forge.invalid/a.git'],
  ['https://forge.invalid/@scope/a.git', 'https://forge.invalid/@scope/a.git'],
  ['ssh://git:secret@forge.invalid:22/a.git', 'ssh://git@forge.invalid:22/a.git'],
  ['git@forge.invalid:a.git', 'git@forge.invalid:a.git'],
  ['file:///srv/me@work/a#1.git', 'file:///srv/me@work/a#1.git'],
])('agents see the remote %s as %s', (url, seen) => expect(publicAddress(url)).toBe(seen));
