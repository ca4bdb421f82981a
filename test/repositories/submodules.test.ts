import { renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { resolveSubmoduleUrl } from '../../workspace/git/gitmodules.ts';
import { fingerprint, leadRuns, statuses, tip } from '../landing/support.ts';
import { useMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { bash } from '../support/model.ts';
import { clone, finished, loseWorktrees, printed, SANDBOXES } from './support.ts';

const submodule = (repo, ...args) => git(repo, '-c', 'protocol.file.allow=always', 'submodule', '--quiet', ...args);

function addSubmodule(repo, other, path) {
  submodule(repo, 'add', `../${basename(other)}`, path);
  commitFiles(repo, {});
  return repo;
}

describe.each(SANDBOXES)('with MUSTER_SANDBOX=%s', (MUSTER_SANDBOX) => {
  const muster = useMuster({ env: { MUSTER_SANDBOX } });

  /** For what the server alone decides, which the sandbox has no part in. */
  const once = test.runIf(MUSTER_SANDBOX === 'off');

  /** `app` has `vendor/lib`, which has `deep`. Their URLs are relative. */
  function project() {
    const deep = muster.repo({ d: 'deep\n' });
    const lib = addSubmodule(muster.repo({ l: 'lib\n' }), deep, 'deep');
    git(lib, 'tag', '--annotate', '--message=Lib', 'lib-1');
    return { deep, lib, app: addSubmodule(muster.repo({ a: '' }), lib, 'vendor/lib') };
  }
  function checkedOutAlone({ app, lib, deep }, ...flags) {
    const repo = clone(muster, app);
    submodule(repo, 'update', '--init', '--recursive', ...flags);
    for (const remote of [lib, deep]) renameSync(remote, `${remote}.away`);
    return repo;
  }

  const sources = [
    ['by URL', ({ app }) => `file://${app}`],
    ['from their remotes, for a clone that left them empty', ({ app }) => clone(muster, app)],
    ["from the user's shallow checkout, with their remotes away", (all) => checkedOutAlone(all, '--depth=1')],
  ];
  test.each(MUSTER_SANDBOX === 'off' ? sources : sources.slice(0, 1))(
    'nested submodules are checked out %s',
    async (_, repoFor) => {
      const team = await finished(muster, {
        repo: repoFor(project()),
        verify: 'test -e vendor/lib/deep/d',
        scripts: leadRuns(
          'cat vendor/lib/l vendor/lib/deep/d; git -C vendor/lib describe; git status --short; touch b',
          'git submodule update --init --recursive && git submodule status --recursive | cut -c1 | tr " " =',
        ),
      });
      expect([printed(team), printed(team, 1)]).toEqual(['lib\ndeep\nlib-1', '=\n=']);
      expect(team.view).toMatchObject({ warnings: [], baseCheck: 'passed', reason: null });
      expect((await team.get('/diff')).files.map(({ path }) => path)).toEqual(['b']);
    },
  );

  test('a setup that updates them passes, its edits in them are undone, and the checkout is only read', async () => {
    const repo = checkedOutAlone(project());
    const before = fingerprint(repo);
    const team = await finished(muster, {
      repo,
      setup:
        'git submodule sync --recursive && git submodule update --init --recursive && echo patched >> vendor/lib/l',
      verify: 'test "$(cat vendor/lib/l)" = $\'lib\\npatched\'',
      scripts: leadRuns('cp vendor/lib/l b'),
    });
    expect([team.view.baseCheck, team.show('b')]).toEqual(['passed', 'lib\n']);
    expect(fingerprint(repo)).toEqual(before);
  });

  once('an agent can move one with no network, and verify sees it moved', async () => {
    const { app, lib } = project();
    commitFiles(lib, { l: 'newer\n' });
    const team = await finished(muster, {
      repo: `file://${app}`,
      push: true,
      verify: 'test ! -e b || grep newer vendor/lib/l',
      scripts: leadRuns('git -C vendor/lib checkout -q origin/main; touch b'),
    });
    expect(tip(app, `${team.branch}:vendor/lib`)).toBe(tip(lib));
  });

  test('they follow a sync, and one that is removed leaves nothing behind', async () => {
    const { app, lib } = project();
    const team = await finished(muster, {
      repo: app,
      verify: 'test ! -e moved || grep newer vendor/lib/l',
      scripts: {
        'team-lead': [[bash('touch b')], 'Done.', [bash('cp vendor/lib/l c')], 'Done.', [bash('touch d')], 'Done.'],
      },
    });
    const syncAndGoOn = async (files) => {
      commitFiles(app, files);
      await team.post('/sync');
      await team.rests();
      await team.post('/messages', { to: 'team-lead', content: 'Go on.' });
      await team.rests();
    };
    commitFiles(lib, { l: 'newer\n' });
    submodule(app, 'update', '--remote');
    await syncAndGoOn({ moved: '' });
    expect([team.show('c'), tip(app, `${team.branch}:vendor/lib`)]).toEqual(['newer\n', tip(lib)]);

    git(app, 'rm', '--quiet', 'vendor/lib', 'moved', '.gitmodules');
    await syncAndGoOn({});
    expect(team.files()).toEqual(['a', 'b', 'c', 'd']);
  });

  test('edits in one survive the loss of the worktree, go back, and can be undone with git', async () => {
    const { app } = project();
    const lost = loseWorktrees(muster, [bash('git -C vendor/lib diff --name-only --ignore-submodules')]);
    const team = await finished(muster, {
      repo: app,
      scripts: {
        'team-lead': [
          [bash('echo mine >> vendor/lib/l; touch b')],
          lost,
          'Done.',
          [bash('git -C vendor/lib checkout -q .')],
          'Done.',
        ],
      },
    });
    expect(printed(team, 1)).toMatch(/^l$/m);
    expect(await statuses(team)).toEqual(['failed', 'landed']);
    expect(team.files()).toEqual(['.gitmodules', 'a', 'b', 'vendor/lib']);
  });

  once('one that cannot be had is a warning, and the rest are there', async () => {
    const { app, lib, deep } = project();
    rmSync(deep, { recursive: true });
    const team = await finished(muster, {
      repo: `file://${app}`,
      scripts: leadRuns('ls vendor/lib vendor/lib/deep | xargs'),
    });
    expect(printed(team)).toBe('vendor/lib: deep l vendor/lib/deep:');
    expect(team.view.warnings).toEqual([{ source: 'vendor/lib/deep', message: expect.stringContaining('is empty') }]);

    rmSync(lib, { recursive: true });
    await team.post('/sync');
    expect((await team.get()).warnings.map(({ source }) => source)).not.toContain('vendor/lib');
  });

  once('the server fetches none that an agent has named', async () => {
    const secret = muster.repo({ key: 'secret' });
    const name = `printf '[submodule "s"]\npath = s\nurl = ${secret}\n' > .gitmodules`;
    const link = `git init -q s && git -C s pull -q ${secret} && git -C s tag v1`;
    const team = await finished(muster, {
      files: { a: '' },
      verify: 'test ! -e s/key',
      scripts: leadRuns(`${name}; ${link}`),
    });
    expect(tip(team.repo, `${team.branch}:s`)).toBe(tip(secret));
  });

  once('a .claude that is a submodule gives its instructions, agents and rules', async () => {
    const claude = muster.repo({
      'CLAUDE.md': 'Shared house rules.',
      'agents/tidy.md': '---\nname: tidy\ndescription: Tidies up\n---\nTidy.',
      'settings.json': '{ "permissions": { "deny": ["Bash(touch:*)"] } }',
    });
    const repo = addSubmodule(muster.repo(), claude, '.claude');
    rmSync(join(repo, '.claude'), { recursive: true });
    const team = await finished(muster, { repo, scripts: leadRuns('touch a', 'echo > b') });
    expect(JSON.stringify(team.asked('team-lead')[0])).toContain('Shared house rules.');
    expect(team.files()).toEqual(['.claude', '.gitmodules', 'README.md', 'b']);
    expect(JSON.stringify(await team.get('/agent-types'))).toContain('Tidies up');
  });
});

test.each([
  ['../lib.git', 'https://forge.invalid/team/app.git', 'https://forge.invalid/team/lib.git'],
  ['../../other/lib', 'git@forge.invalid:team/app.git', 'git@forge.invalid:other/lib'],
  ['./lib', '/srv/app/', '/srv/app/lib'],
  ['git@forge.invalid:lib', '/srv/app', 'git@forge.invalid:lib'],
])('%s beside %s is %s', (url, parent, resolved) => expect(resolveSubmoduleUrl(url, parent)).toBe(resolved));
