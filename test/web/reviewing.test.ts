import { describe, expect, test } from 'vitest';
import { job, tip } from '../landing/support.ts';
import { CHROMIUM } from '../support/browser.ts';
import { TOKEN } from '../support/deployment.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { git } from '../support/git.ts';
import { bash, gate } from '../support/model.ts';
import { mint } from '../support/tokens.ts';
import { runIn, useDashboard } from './support.ts';

const muster = sharedMuster();
const cli = async (...args) => (await muster.cli(args, { env: { MUSTER_URL: muster.url } }).exited).stdout;
const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index}\n`).join('');

describe.skipIf(!CHROMIUM)('reviewing', () => {
  const ui = useDashboard(muster);
  const { copied, link } = ui;
  const file = (name) => ui.page.locator('.file', { has: ui.page.locator('summary', { hasText: name }) });
  async function comment(name, line, text) {
    await ui.press(`Comment on ${line}`, file(name));
    await ui.page.keyboard.type(text);
  }
  /** Runs a command as it was copied, where git is given the token as a credential helper would give it. */
  function runInClone(team, command) {
    const cwd = muster.path('clone');
    git(muster.dir, 'clone', '--quiet', team.repo, cwd);
    git(cwd, 'config', 'credential.helper', `!printf 'username=me\\npassword=${TOKEN}\\n' #`);
    runIn(cwd, command);
    return cwd;
  }

  test('a diff hides nothing, shows each file for what it is, and takes comments; the report agrees', async () => {
    const long = (first, second) => `${'a'.repeat(6_000)}${first}${'b'.repeat(6_000)}${second};\n`;
    const team = await muster.team({
      files: { 'old.txt': numbered(300), 'min.js': long(1, 2), 'run.sh': 'true\n', dos: 'x\n', 'test/a.sh': 'true\n' },
      verify: 'true',
      scripts: {
        'task-1': [
          [bash('mv old.txt new.txt; sed -i "s/1/7/;s/2/8/" min.js; chmod +x run.sh; rm test/a.sh')],
          [
            bash(
              String.raw`printf 'x\r\n' >dos; printf '\0' >logo.bin; printf 'is\342\200\213Admin\n' >"$(printf 'a\nb')"`,
            ),
          ],
          'Done.',
        ],
        'task-2': [[bash(`yes ${'0'.repeat(999)} | head -9000 >big.txt; echo last >z.txt`)], 'Done.'],
        'task-3': ['Addressed.'],
      },
    });
    await job(team, 'Tidy up');
    await team.rests();
    await job(team, 'Add data');
    await team.rests();
    const printing = Promise.all([cli('diff', team.name), cli('diff', team.name, '--task', '1', '--stat')]);

    await ui.visit(team, '/diff');
    await ui.sees('9 files +9004 −3');
    await ui.sees('Some files load when you open them');
    await ui.page.getByLabel('Find a file').fill('Z.t');
    await ui.page.getByRole('navigation', { name: 'Changed files' }).getByRole('button').click();
    await ui.sees('last', file('z.txt'));
    await ui.page.locator('.file-list > summary').click();
    await ui.page.getByRole('navigation', { name: 'Changed files' }).waitFor({ state: 'detached' });
    await file('big.txt').locator('summary').click();
    await ui.press('Show 200 more of 8801', file('big.txt'));
    await ui.button('Comment on line 399', file('big.txt')).waitFor();

    await ui.page.getByLabel('Which changes').selectOption('1');
    await ui.sees('7 files +3 −3');
    expect(await ui.page.locator('.file > summary').allTextContents()).toEqual([
      'logo.binnewadds a binary filebinary',
      'test/a.shdeletedremoves or skips tests+0 −1',
      'a⟨U+000A⟩bnew+1 −0',
      'dos+1 −1',
      'min.js+1 −1',
      'new.txtrenamed from old.txt+0 −0',
      'run.shchanged from plain file to executable+0 −0',
    ]);
    expect(await ui.page.locator('.invisible').allTextContents()).toEqual(['⟨U+200B⟩', 'CR']);
    expect(await file('min.js').locator('mark').allTextContents()).toEqual(['1', '2', '7', '8']);
    await ui.page.getByRole('button', { name: 'Show 5,840 unchanged characters' }).first().click();
    await ui.sees(`${'a'.repeat(6_000)}1`);

    await comment('dos', 'line 1', 'Use 1 kind of line end.');
    await comment('test/a.sh', 'removed line 1', 'Keep this test.');
    await comment('min.js', 'line 1', 'Never mind.');
    await ui.press('Discard', file('min.js'));
    await ui.show('Report');
    await ui.sees('9 files +9004 −3', ui.region('Files'));
    await ui.sees('removes or skips tests: test/a.sh', ui.region('Flagged'));
    expect(await copied('Copy the report', ui.region('Summary'))).toContain('`new.txt` +0 −0 (renamed from `old.txt`)');
    await ui.page.getByText('As Markdown').click();
    expect(await ui.page.getByLabel('The report as Markdown').inputValue()).toBe((await team.get('/report')).markdown);
    await ui.page.goBack();
    await ui.page.reload();
    expect(await file('dos').getByRole('textbox').inputValue()).toBe('Use 1 kind of line end.');
    await ui.press('Send as a follow-up');
    await ui.dialog().getByLabel('Anything else').fill('No hurry.');
    await ui.confirm('Send 2 comments');
    await ui.sees('Sent 2 comments');
    const { subject, description } = await team.get('/tasks/3');
    expect(description).toContain('No hurry.');
    expect(subject).toBe('Address 2 review comments');
    expect(description).toMatch(
      /dos:1.*\n```\nx\r?\n```\nUse 1 kind of line end.\n\ntest\/a.sh:1 \(removed\).*\n```\ntrue\n/,
    );
    expect(await ui.page.locator('.comment').count()).toBe(0);

    const [patch, stat] = await printing;
    expect([patch.length > 9_000_000, patch.endsWith('+last\n')]).toEqual([true, true]);
    expect(stat).toMatch(/\+0 +-0 {2}new.txt \(renamed from old.txt\)\n[\s\S]*7 files, \+3 -3/);

    await ui.signIn((await mint(muster, { team: team.name, readOnly: true })).token);
    await ui.page.reload();
    await ui.sees('7 files');
    expect(await ui.page.locator('.gutter').count()).toBe(0);
  });

  test('merges lead with what failed and link onward, and the report follows the team and has its commands', async () => {
    const [overtaken, givingUp] = [gate(), gate()];
    const team = await muster.team({
      files: { a: '0\n', 'check.sh': 'seq -f "ok %g" 900; ! grep -h FAILED *.log && exit; seq -f "ok %g" 900; exit 1' },
      setup: 'touch /dev/null',
      verify: 'sh check.sh',
      scripts: {
        'task-1': [[bash('echo one >a')], overtaken.hold('Done.'), [bash('echo both >a')], 'Mended.'],
        'task-2': [[bash('echo two >a')], 'Done.'],
        'task-3': [[bash('echo "FAILED: it adds up wrong" >sum.log')], 'Done.', givingUp.hold('Never heard.')],
      },
    });
    await job(team, 'Say one');
    await overtaken.reached;
    await job(team, 'Say two');
    await team.event('merge.updated', ({ data }) => data.status === 'landed');
    overtaken.open();
    await job(team, 'Add up', { blockedBy: ['1'] });
    await givingUp.reached;

    await ui.visit(team, '/merges');
    const failed = ui.region('Failed');
    await ui.sees('FAILED: it adds up wrong', failed.locator('.code'));
    expect(await failed.locator('.merge').count()).toBe(1);
    await ui.sees('conflict, mended', ui.region('Merge queue'));
    await failed.getByText('The whole output').click();
    await ui.sees('ok 900', failed.locator('.whole-output'));
    expect(await link('#3', failed).getAttribute('href')).toBe(`/teams/${team.name}/tasks/3`);
    expect(await link('Step 2 in its transcript').getAttribute('href')).toMatch(/\/agents\/task-3#step-2$/);
    await link('Read the diff').click();
    await ui.sees('FAILED: it adds up wrong', file('sum.log'));

    await ui.visit(team, '/agents/task-3');
    await ui.page.getByText('Changes that have not landed').click();
    await ui.sees('FAILED: it adds up wrong', file('sum.log'));

    const conflict = (await team.list('/merges')).find(({ status }) => status === 'conflict');
    await ui.visit(team, `/merges/${conflict.id}`);
    await ui.page.getByRole('link', { name: 'It landed later' }).click();
    await link('Read the diff', ui.page.locator('.current')).click();
    await ui.sees('both', file('a').locator('.added'));
    await ui.sees('two', file('a').locator('.removed'));

    await ui.show('Report');
    await ui.sees('before any work', ui.region('Summary'));
    await ui.sees('Add up', ui.region('Changes that did not land'));
    await team.post('/tasks', { subject: 'Something small', owner: 'user' });
    await ui.sees('Something small', ui.region('Unfinished tasks'));
    await team.patch('/tasks/3', { status: 'failed' });
    // As on a page that is served over plain HTTP.
    await ui.page.evaluate(() => {
      window.hiddenClipboard = navigator.clipboard;
      delete Navigator.prototype.clipboard;
    });
    const shelf = await copied('Copy', ui.region('Shelved work'));
    const { shelved, markdown, team: now } = await team.get('/report');
    expect(tip(runInClone(team, shelf), shelf.split(':').at(-1))).toBe(shelved[0].commit);
    const fetch = await copied('Copy the command', ui.region('Summary'));
    expect(tip(runInClone(team, fetch), team.branch)).toBe(now.head);
    expect(shelf + fetch).not.toContain(TOKEN);
    expect(markdown).toMatch(/## Failed\n\n(- .*Add up.*\n)+\n## Came back, and landed later\n\n- Landing of Say one/);
  });

  test('a change that waits for a person is read and sent back with comments, and a later one goes to the lead', async () => {
    const team = await muster.team({
      files: { 'a.txt': 'a\n' },
      review: 'person',
      scripts: { 'team-lead': [[bash('echo b >a.txt')], 'Done.', [bash('echo c >a.txt')], 'Done.', 'Noted.'] },
    });
    await team.rests('waiting');
    await ui.visit(team, '/diff');
    await ui.page.getByLabel('Which changes').selectOption({ index: 1 });
    await comment('a.txt', 'line 1', 'Make it c.');
    await ui.press('Send back with comments');
    await ui.confirm('Send 1 comment');
    await team.reaches('team-lead', 2);
    expect(team.heard('team-lead')).toMatch(/a.txt:1[\s\S]*```\s+b\s+```\s+Make it c./);

    await team.rests('waiting');
    await ui.show('Merges');
    await ui.sees('sent back', ui.region('Failed'));
    await link('Read the diff', ui.region('Merge queue')).click();
    await ui.sees('c', file('a.txt').locator('.added'));
    await ui.press('Let it land');
    await team.event('approval.answered', ({ data }) => data.status === 'approved');
    await team.rests();
    await ui.page.locator('optgroup[label="Landed with no task"]').waitFor({ state: 'attached' });
    await comment('a.txt', 'line 1', 'Why c?');
    await ui.press('Send as a follow-up');
    await ui.confirm('Send 1 comment');
    await team.reaches('team-lead', 4);
    expect(team.heard('team-lead')).toContain('Why c?');
    await ui.show('Report');
    await ui.sees('approved by a person after 2 rounds', ui.region('Review'));

    for (const [query, status] of [
      ['merge=999999999', 404],
      ['merge=1&task=1', 400],
      ['offset=-1', 400],
    ])
      expect((await team.request('GET', `/diff?${query}`)).status, query).toBe(status);
  });
});
