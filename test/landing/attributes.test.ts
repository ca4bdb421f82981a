import { describe, expect, test } from 'vitest';
import { loseWorktrees } from '../repositories/support.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { commitFiles, git, writeFiles } from '../support/git.ts';
import { bash, call, gate, spawn, write } from '../support/model.ts';
import { TestTeam } from '../support/team.ts';
import { job, leadRuns, statuses } from './support.ts';

const muster = sharedMuster();

async function finished(fields) {
  const team = await muster.team(fields);
  return Object.assign(team, { view: await team.rests() });
}

const edit = (file_path, old_string, new_string) => call('Edit', { file_path, old_string, new_string });
const changed = (team) => git(team.repo, 'diff-tree', '-r', '--name-only', 'main', team.branch).trim().split('\n');

describe('what git refuses', () => {
  const files = { '.gitattributes': '*.rc working-tree-encoding=UTF-16\n*.odd working-tree-encoding=NO-SUCH\n' };

  test('is an error result that names the file and the cause, once, and can be mended', async () => {
    const team = await finished({
      files,
      scripts: {
        'team-lead': [
          [write('app.rc', 'é\n'), write('other', 'kept'), bash('true'), edit('app.rc', 'é', 'éé')],
          [bash('iconv -f UTF-8 -t UTF-16 app.rc > "$HOME/x" && mv "$HOME/x" app.rc')],
          'Done.',
        ],
      },
    });
    const results = team.results('team-lead', 0);
    expect(results.map(({ isError }) => isError)).toEqual([true, false, false, true]);
    expect(results[0].text).toMatch(/- app\.rc: BOM is required/);
    expect(team.results('team-lead', 1)[0].isError).toBe(false);
    expect([team.show('app.rc'), team.show('other')]).toEqual(['éé\n', 'kept']);
  });

  test.each([
    ['an unknown encoding', 'echo é > a.odd', /a\.odd: failed to encode/],
    ['a name that git reserves', 'mkdir GIT~1; touch GIT~1/x', /GIT~1\/x: git reserves/],
    ['a tracked file that has become a pipe', 'rm plain; mkfifo plain', /plain: .*unsupported file type/],
    [
      'an unsafe .gitmodules, even in a commit',
      String.raw`printf '[submodule "a"]\npath = a\nurl = -x\n' > .gitmodules; git add .; git commit -qm x`,
      /\.gitmodules: .*disallowed submodule url/,
    ],
  ])("%s costs none of the command's other work", async (_, command, said) => {
    const team = await finished({
      files: { ...files, plain: '', 'dir/x': '' },
      scripts: {
        'team-lead': [
          [bash(`rm -r dir; ln -s elsewhere dir; touch kept; ${command}`)],
          [bash('touch later')],
          'Done.',
          'Done.',
        ],
      },
    });
    expect(team.results('team-lead', 0)[0]).toMatchObject({ isError: true, text: expect.stringMatching(said) });
    expect(team.results('team-lead', 1)[0].isError).toBe(false);
    expect(changed(team)).toEqual(['dir', 'dir/x', 'kept', 'later']);
  });

  const WARNING = /team-lead left changes that git refused to save: app\.rc\. .*BOM is required/;

  test('earns one reminder at the end of the turn, and then the user is told', async () => {
    const repo = muster.repo(files);
    muster.model.script('refused', { 'team-lead': [[write('app.rc', 'é\n'), write('other', '')], 'Done.', 'Really.'] });
    const { stdout, stderr } = await muster.cli(['run', 'Go', '--name', 'refused'], { cwd: repo }).exited;
    expect(stdout).toBe('Really.\n');
    expect(stderr).toMatch(new RegExp(`Warning: ${WARNING.source}`));
    const team = new TestTeam(muster, 'refused', repo);
    expect((await team.get('/report')).needsAttention).toEqual([expect.stringMatching(WARNING)]);
    expect(changed(team)).toEqual(['other']);
  });

  test('is no news to the user once the reminder has had it mended', async () => {
    const mend = bash('printf é | iconv -f UTF-8 -t UTF-16 > app.rc');
    const team = await finished({
      files,
      scripts: { 'team-lead': [[write('app.rc', 'é')], 'Done.', [mend], 'Done.'] },
    });
    expect([team.show('app.rc'), team.view.warnings]).toEqual(['é', []]);
  });

  test('holds up the completion of a task once', async () => {
    const complete = call('TaskUpdate', { taskId: '1', status: 'completed' });
    const begin = [call('TaskCreate', { subject: 'Translate', description: 'All of it.' }), write('app.rc', 'é')];
    const team = await finished({ files, scripts: { 'team-lead': [begin, [complete], [complete], 'Done.'] } });
    expect(team.results('team-lead', 1)[0].text).toMatch(/not completed.*\n- app\.rc/);
    expect(team.results('team-lead', 2)[0].text).toBe('Task 1 is completed.');
    expect(team.view.warnings).toEqual([{ source: 'unsaved work', message: expect.stringMatching(WARNING) }]);
  });

  test('is told to the user when it goes with the worktree', async () => {
    const steps = [[write('app.rc', 'é')], loseWorktrees(muster, [bash('true')]), 'Done.'];
    const team = await finished({ files, scripts: { 'team-lead': steps } });
    expect(team.view.warnings).toEqual([{ source: 'unsaved work', message: expect.stringMatching(WARNING) }]);
  });

  test("is told when it is a background command's doing", async () => {
    const late = bash('until test -e go; do sleep 0.05; done; sleep 0.5; echo é > a.rc; touch b', {
      run_in_background: true,
    });
    const wait = call('TaskOutput', { task_id: 'command-1' });
    const team = await finished({
      files,
      scripts: { 'team-lead': [[late, write('go', ''), wait], 'Done.', 'Done.', 'Done.'] },
    });
    expect(team.heard('team-lead')).toMatch(/- a\.rc: BOM is required/);
    expect(changed(team)).toEqual(['b', 'go']);
  });
});

test('an edit that will not land says so, and why', async () => {
  const repo = muster.repo({ '.gitignore': '.env\n*.log\n!keep.log\n', '.worktreeinclude': '.env\n' });
  writeFiles(repo, { '.env': 'A=1' });
  const team = await finished({
    repo,
    setup: 'echo 1 > made.ts; echo 1 > made-too.ts',
    scripts: {
      'team-lead': [
        [edit('made.ts', '1', '2'), write('a.log', ''), edit('.env', '1', '2'), bash('echo 2 > made-too.ts')],
        [write('keep.log', ''), bash('touch b.log'), bash('git add --force made.ts'), edit('made.ts', '2', '3')],
        'Done.',
      ],
    },
  });
  expect(team.results('team-lead', 0)).toMatchObject(
    [/made\.ts: .*setup/, /a\.log: git ignores/, /\.env: .*worktreeinclude/, /made-too\.ts: .*setup/].map((why) => ({
      isError: false,
      text: expect.stringMatching(new RegExp(`will not land.*\n- ${why.source}`)),
    })),
  );
  for (const { text } of team.results('team-lead', 1)) expect(text).not.toContain('will not land');
  expect(changed(team)).toEqual(['keep.log', 'made.ts']);
});

test('a command that writes into a large folder of setup hears that it will not land', async () => {
  const team = await finished({
    files: { a: '' },
    setup: 'mkdir -p out/sub; cd out; seq 600 | xargs touch',
    scripts: leadRuns('echo mine | tee out/new.js out/sub/new.js out/7', 'touch b', 'git add --force out/new.js'),
  });
  const told = team.results('team-lead', 0)[0].text.match(/(?<=^- ).*(?=: it is in a folder that .*setup)/gm);
  expect(told).toEqual(['out/new.js', 'out/sub/new.js', 'out/7']);
  expect(team.results('team-lead', 1)[0].text).not.toContain('will not land');
  expect(changed(team)).toEqual(['b', 'out/new.js']);
});

describe('a file that the agent never touched', () => {
  /** Each is stored in a form that its attributes would not give it. */
  function oddRepo() {
    const repo = muster.repo({
      'lf.txt': 'a\r\nb\r\n',
      'auto.txt': 'a\r\n',
      'sub/"mixed" é.txt': 'a\r\nb\n',
      'id.c': '$Id: 1234 $\n',
      'utf16.rc': Buffer.from('\uFEFFé\n', 'utf16le'),
      'latin1.rc': Buffer.from('é\n', 'latin1'),
      'run.bat': 'a\n',
      'plain.md': 'a\r\n',
    });
    const attributes = 'lf.txt text eol=lf\nauto.txt text=auto\n*.c ident\n*.rc working-tree-encoding=UTF-16\n';
    writeFiles(repo, { '.gitattributes': `${attributes}*.bat eol=crlf\n`, 'sub/.gitattributes': '*.txt eol=crlf\n' });
    git(repo, 'add', '.gitattributes', 'sub/.gitattributes');
    git(repo, 'commit', '--quiet', '--message', 'Attributes');
    return repo;
  }
  const TOUCH_ALL = 'git ls-files -z | xargs -0 touch';

  test('stays as it is stored, through commits, a new mode and new attributes', async () => {
    const team = await finished({
      repo: oddRepo(),
      setup: TOUCH_ALL,
      scripts: leadRuns(
        `${TOUCH_ALL}; touch new`,
        'chmod +x lf.txt; git add -A --ignore-errors lf.txt id.c sub new; git commit -qm Mine',
        `echo '*.md text' > .gitattributes; rm sub/.gitattributes; ${TOUCH_ALL} -c`,
        'echo 1 > new',
      ),
    });
    expect(team.heard('team-lead')).not.toContain('Git refused');
    expect(changed(team)).toEqual(['.gitattributes', 'lf.txt', 'new', 'sub/.gitattributes']);
    expect(team.show('lf.txt')).toBe('a\r\nb\r\n');
  });

  test('stays so in a refreshed worktree, and one that is edited is stored as its attributes say', async () => {
    const team = await finished({
      repo: oddRepo(),
      scripts: { 'team-lead': [[bash('touch a')], 'Done.', [bash(`${TOUCH_ALL}; echo c >> lf.txt`)], 'Done.'] },
    });
    git(team.repo, 'rm', '--quiet', 'sub/.gitattributes');
    git(team.repo, 'commit', '--quiet', '--message', 'Fewer attributes');
    await team.post('/sync');
    await team.rests();
    await team.post('/messages', { to: 'team-lead', content: 'Go on.' });
    await team.rests();
    expect(changed(team)).toEqual(['a', 'lf.txt']);
    expect(team.show('lf.txt')).toBe('a\nb\nc\n');
  });
});

describe('merges', () => {
  const LINES = '1\n2\n3\n4\n5\n6\n7\n';
  const files = { 'docs/.gitattributes': 'NEWS merge=union\n', 'docs/NEWS': 'old\n' };

  /** Two tasks that start from the same commit, and land in order. */
  async function race(files, first, second) {
    const turn = gate();
    const scripts = { 'task-1': [turn.hold([bash(second)]), 'Done.'], 'task-2': [[bash(first)], 'Done.'] };
    const team = await muster.team({ files, scripts });
    await job(team, 'Second');
    await turn.reached;
    await job(team, 'First');
    await team.event('merge.updated', ({ data }) => data.status === 'landed');
    turn.open();
    await team.rests();
    return team;
  }

  test('two appends under merge=union both land', async () => {
    const team = await race(files, 'echo a >> docs/NEWS', 'echo b >> docs/NEWS');
    expect([await statuses(team), team.show('docs/NEWS')]).toEqual([['landed', 'landed'], 'old\na\nb\n']);
  });

  test.each(['-merge', 'binary'])('edits far apart conflict under %s', async (attribute) => {
    const team = await race({ '.gitattributes': `f ${attribute}`, f: LINES }, 'sed -i s/1/a/ f', 'sed -i s/7/b/ f');
    expect((await statuses(team)).slice(0, 2)).toEqual(['landed', 'conflict']);
  });

  test("a subagent's changes and a sync obey them too", async () => {
    const scripts = {
      'team-lead': [[spawn(), spawn()], 'Done.'],
      'general-purpose-1': [[bash('echo a >> docs/NEWS')], 'Done.'],
      'general-purpose-2': [[bash('echo b >> docs/NEWS')], 'Done.'],
    };
    const team = await finished({ files, scripts });
    commitFiles(team.repo, { 'docs/NEWS': 'old\nc\n' });
    await team.post('/sync');
    await team.rests();
    expect(team.show('docs/NEWS').trim().split('\n').sort()).toEqual(['a', 'b', 'c', 'old']);
  });
});
