// Mending a team from its page. CI runs this on Postgres and Redis too.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { DEFAULT_SETTINGS } from '../../schema/teams/team-settings.ts';
import { explainRefusal, inPageWords } from '../../web/data/words.ts';
import { formatOf, readSettings, SETTINGS, textOf } from '../../web/team/settings-text.ts';
import { CHROMIUM } from '../support/browser.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { bash, gate, setTask, write } from '../support/model.ts';
import { mint } from '../support/tokens.ts';
import { runIn, useDashboard } from './support.ts';

test("refusals and reasons get the page's words, and what people and commands said stays as it is", () => {
  expect(explainRefusal('team.maxBudgetUsd: is more than maxDailyBudgetUsd; allowedHosts.1: must be a host')).toEqual({
    text: 'Budget: is more than “Daily budget”; Allowed hosts, entry 2: must be a host',
    fields: ['maxBudgetUsd', 'allowedHosts', 'maxDailyBudgetUsd'],
  });
  for (const said of ['There is no type "a; repo: maxTurns".', '/src/maxTurns/baseRef.ts is missing.', 'fatal: no'])
    expect(explainRefusal(said).text).toBe(said);
  const said =
    'Task 1 ("Use disallowedTools and askTools.") failed: maxTurns is undefined. It reached its limit of 2 turns';
  expect(inPageWords(`${said} (maxTurns).`)).toBe(`${said} (“Turn limit”).`);
});

test('a blank field stands for the default, and variables come back as they were', () => {
  for (const name of SETTINGS.filter((name) => name in DEFAULT_SETTINGS && !/onRedBase|permissionMode/.test(name)))
    expect(formatOf(name).read(''), name).toEqual(DEFAULT_SETTINGS[name]);
  const vars = { A: 'a=b', B: 'two\nlines', C: ' "spaced" ', D: '', E: "'single'", F: 'C:\\new' };
  const fields = new FormData();
  fields.set('vars', textOf({ vars }, 'vars').replaceAll('\n', '\r\n'));
  expect(readSettings(fields)).toEqual({ vars });
  expect(readSettings(fields, { vars })).toEqual({});
});

describe.skipIf(!CHROMIUM)('in Chromium', () => {
  const muster = sharedMuster();
  const ui = useDashboard(muster);
  const { sees, press, confirm } = ui;
  const field = (label) => ui.dialog().getByLabel(new RegExp(`^${label}`));
  const header = () => ui.page.locator('.team-header');
  const outcome = () => ui.page.getByRole('status', { name: 'Outcome' });
  const hasFocus = (locator) => locator.and(ui.page.locator(':focus')).waitFor();

  test('a team that stalls on its base, its budget and its turns is mended from each reason', async () => {
    const team = await muster.team({
      files: { 'a.txt': 'a\n' },
      prompt: 'Write b.',
      verify: 'exit 1',
      onRedBase: 'stop',
      maxBudgetUsd: 0.001,
      maxTurns: 1,
      model: 'opus',
      protectedPaths: ['C:\\keys'],
      scripts: { 'team-lead': [[write('b.txt', 'b\n')], 'Done.'] },
    });
    await team.rests('stalled');
    await ui.visit(team);
    await sees('Write b.', header());
    await sees('started by the admin', header());
    await sees('Mend the base and sync, or go on unverified.');
    await ui.page.getByText('Output', { exact: true }).click();
    await sees('[verify: Exit code 1]');
    await ui.page.getByText('1 warning').click();
    await press('Change “Protected paths”');
    await hasFocus(field('Protected paths'));
    await field('Protected paths').fill('keys/**');
    await confirm('Save');
    await ui.page.getByText('1 warning').waitFor({ state: 'detached' });

    await press('Go on unverified');
    await sees('The checks fail on the base');
    await sees(/That takes \$[\d.]+ of free budget/);
    await ui.page.getByLabel('New budget').fill('0.0005');
    await press('Raise budget');
    await sees('must be more than $0.001', ui.page.getByRole('alert'));
    expect((await team.get()).maxBudgetUsd).toBe(0.001);
    await ui.page.getByLabel('New budget').fill('20');
    await press('Raise budget');

    await sees('(“Turn limit”)', ui.page.locator('.tree'));
    expect(await ui.page.locator('main').innerText()).not.toMatch(/maxTurns|onRedBase/);
    await sees('Raise the limit, and then resume.');
    await press('Change “Turn limit”');
    await field('Turn limit').fill('');
    await confirm('Save');
    await press('Resume');
    await sees("verify fails on the team's head");
    await sees('not verified', header());
    await press('Change the checks');
    await hasFocus(field('Verify command'));
    await field('Verify command').fill('test -f b.txt');
    await confirm('Save');
    await sees('✓ verified', header());
    expect(await team.rests()).toMatchObject({ maxTurns: null, protectedPaths: ['keys/**'], warnings: [] });
  });

  test("settings send only what changed, point at what is refused, and keep another's change", async () => {
    const team = await muster.team({
      files: { a: 'a' },
      setup: 'true',
      maxBudgetUsd: 5,
      env: { KEY: 'a-long-secret' },
    });
    await team.post('/stop');
    await ui.visit(team);
    await press('Settings');
    await team.patch('', { maxBudgetUsd: 7, maxAgents: 3 });
    const typed = {
      'Setup command': '',
      'Time limit for checks': '1.5',
      Budget: '6',
      Deadline: '2099-01-31T07:00',
      'Allowed hosts': 'example.com\nnot a host',
      'Deny rules': 'Read(.env)\n\nBash(rm:*)',
      Variables: 'CI=1\nGREETING=a b',
    };
    const byName = {
      setupInputs: 'Makefile',
      outputStyle: 'Learning',
      allowedTools: 'Bash(make:*)',
      askTools: 'Bash(git push:*)',
      setupEnv: 'TOKEN=another-long-secret',
    };
    for (const [name, text] of Object.entries(byName)) await ui.dialog().locator(`[name=${name}]`).fill(text);
    await field('If verify fails').selectOption('stop');
    await field('Trust the repository').selectOption('on');
    for (const [label, text] of Object.entries(typed)) await field(label).fill(text);
    await field('Review').selectOption('person');
    await field('Permissions').selectOption('plan');
    await field('Push').selectOption('on');
    await ui.submit('Save');
    await sees('someone else has changed “Budget” to 7', ui.dialog());
    await ui.submit('Save');
    await sees('Allowed hosts, entry 2: must be', ui.dialog());
    await hasFocus(field('Allowed hosts'));
    expect(await field('Allowed hosts').getAttribute('aria-invalid')).toBe('true');
    await field('Allowed hosts').fill('example.com');

    const sent = ui.page.waitForRequest((request) => request.method() === 'PATCH');
    await confirm('Save');
    const changes = {
      setup: null,
      verifyTimeoutMs: 90_000,
      review: 'person',
      maxBudgetUsd: 6,
      deadline: await ui.page.evaluate(() => new Date(2099, 0, 31, 7).toISOString()),
      allowedHosts: ['example.com'],
      disallowedTools: ['Read(.env)', 'Bash(rm:*)'],
      vars: { CI: '1', GREETING: 'a b' },
      permissionMode: 'plan',
      push: true,
      setupInputs: ['Makefile'],
      outputStyle: 'Learning',
      allowedTools: ['Bash(make:*)'],
      askTools: ['Bash(git push:*)'],
      onRedBase: 'stop',
      trustRepo: true,
    };
    expect((await sent).postDataJSON()).toEqual({ ...changes, setupEnv: { TOKEN: 'another-long-secret' } });
    expect(await team.get()).toMatchObject({ ...changes, maxAgents: 3, envNames: ['KEY'], setupEnvNames: ['TOKEN'] });

    await press('Settings');
    await field('Agents at once').fill('9');
    await press('Cancel');
    await press('Settings');
    expect(await field('Agents at once').inputValue()).toBe('3');
    await field('Agents at once').fill('4');
    await confirm('Save');
    expect((await team.get()).maxAgents).toBe(4);
  });

  test('a team with no lead gets work and an answer, syncs, and is published again even once stopped', async () => {
    const painter = '---\nname: painter\ndescription: Paints.\n---\nPaint.\n';
    const [repo, origin] = [muster.repo({ '.claude/agents/painter.md': painter }), muster.path('origin')];
    git(muster.dir, 'clone', '--quiet', '--bare', repo, origin);
    git(repo, 'remote', 'add', 'origin', origin);
    const hook = join(origin, 'hooks/pre-receive');
    writeFileSync(hook, '#!/bin/sh\necho frozen; exit 1\n', { mode: 0o755 });
    const asks = [setTask(1, 'failed', { result: 'Which colour?' })];
    const team = await muster.team({
      repo,
      scripts: {
        ann: [[setTask(2, 'in_progress')], [setTask(2, 'completed')], 'Seen.'],
        '*': [asks, 'I need to know.', [bash('echo blue > door')], 'Done.'],
      },
    });
    await ui.visit(team);
    await press('Give work');
    await field('What to do').fill('Paint the door.\nAll of it.');
    await confirm('Send');
    await sees('#1 Paint the door.', ui.region('Tasks that hold the team up'));
    expect(await ui.page.locator('.remedy').innerText()).not.toContain('muster send');
    expect(await ui.page.locator('.activity').getByText('task #1 failed').count()).toBe(1);
    expect(await ui.page.locator('.remedy button').count()).toBe(0);
    await press('Answer');
    await field('Your answer').fill('Blue.');
    await confirm('Send answer');
    await sees('completed', header());
    expect(await team.get('/tasks/1')).toMatchObject({ subject: 'Paint the door.', status: 'completed' });

    await team.post('/tasks', { subject: 'Look at the door.' });
    await press('Add an agent');
    await field('Name').fill('ann');
    await field('Agent type').selectOption('painter');
    expect(await field('Agent type').locator('option').allTextContents()).toEqual(['general-purpose', 'painter']);
    await confirm('Add');
    await sees('completed', header());
    expect((await team.get('/agents/ann')).type).toBe('painter');

    await press('Sync');
    await sees('there was nothing new', outcome());
    commitFiles(repo, { news: 'news\n' });
    await press('Sync');
    await sees('Merge main: landed', outcome());

    await press('Publish');
    await field('Push').selectOption('on');
    await confirm('Publish');
    await sees('Publishing failed.', outcome());
    await sees('frozen', ui.page.locator('.remedy'));
    const command = await ui.copied('Copy the command', ui.page.locator('.remedy'));
    const clone = muster.repo();
    runIn(clone, command);
    expect(git(clone, 'show', 'FETCH_HEAD:door')).toBe('blue\n');
    await ui.link('Teams').click();
    await ui.link(team.name, ui.region('Needs attention')).click();
    await press('Stop');
    await confirm('Stop team');
    await sees('Stopped on request.');
    rmSync(hook);
    await press('Publish again');
    await confirm('Publish');
    await sees(`${team.branch} is pushed.`, outcome());

    git(origin, 'branch', '-D', team.branch);
    const { lastSeq, head } = await team.post('/publish');
    await team.event('team.published', ({ seq }) => seq > lastSeq);
    expect(git(origin, 'rev-parse', team.branch).trim()).toBe(head);
    expect(await team.get()).toMatchObject({ status: 'stopped', reason: 'Stopped on request.' });
  });

  test('a team whose model failed it gets another model and more work, and its board can be searched', async () => {
    const missing = { status: 404, type: 'not_found_error', message: 'model: no-such-model' };
    const lead = ({ body, latest }) =>
      body.model === 'no-such-model' ? missing : `I did the ${/(\w+) job/.exec(latest)?.[1]}.`;
    const team = await muster.team({ model: 'no-such-model', scripts: { 'team-lead': lead } });
    await team.rests('failed');
    await ui.visit(team);
    await press('Change “Model”');
    await field('Model').fill('');
    await confirm('Save');
    for (const which of ['first', 'second']) {
      await press('Give work');
      await field('What to do').fill(`Do the ${which} job.`);
      await confirm('Send');
      await sees(`I did the ${which}.`, ui.region('Result'));
    }

    for (let number = 1; number <= 9; number++)
      await team.post('/tasks', { subject: `Chore ${number}.`, owner: 'user' });
    await ui.show('Tasks');
    await ui.page.getByLabel('Search the board').fill('chore 9');
    await sees('Chore 9.', ui.page.locator('.board'));
    expect(
      await ui.page
        .locator('.board')
        .getByText(/^Chore/)
        .count(),
    ).toBe(1);
  });

  test("the header's error clears, a reader is offered nothing, and deleting says what would be lost", async () => {
    const scripts = { 'team-lead': [[write('only-here.txt', 'x\n')], 'Done.'] };
    const team = await muster.team({ files: { a: 'a' }, scripts });
    await team.rests();
    rmSync(team.repo, { recursive: true });
    await ui.visit(team);
    const alert = ui.page.getByRole('alert');
    await press('Sync');
    await sees('no longer exists', alert);
    await press('Close');
    await alert.waitFor({ state: 'detached' });
    await press('Sync');
    await alert.waitFor();
    await team.post('/pause');
    await alert.waitFor({ state: 'detached' });
    await press('Dismiss');
    await ui.button('Bring back').waitFor();
    expect((await team.get()).dismissedAt).not.toBeNull();

    await ui.signIn((await mint(muster, { team: team.name, readOnly: true })).token);
    await ui.visit(team);
    await sees('Paused until it is resumed.');
    expect(await ui.page.locator('.team-header button, .remedy button').count()).toBe(0);

    await ui.signIn(muster.env.MUSTER_TOKEN);
    await ui.visit(team);
    await press('Delete');
    await sees(`the branch ${team.branch}`, ui.dialog());
    const keeper = muster.repo();
    const command = await ui.copied('Copy', ui.dialog());
    runIn(keeper, command);
    expect(git(keeper, 'log', '--all', '--format=', '--name-only')).toContain('only-here.txt');
    await ui.submit('Delete team');
    await ui.page.waitForURL(`${muster.url}/`);
    expect((await team.request('GET', '')).status).toBe(404);
  });

  test('deleting asks again when work was made after its list was read', async () => {
    const [first, second] = [gate(), gate()];
    const team = await muster.team({
      files: { a: 'a' },
      scripts: { 'team-lead': [first.hold([write('late.txt', 'x')]), second.hold('Done.')] },
    });
    await ui.visit(team);
    await press('Delete');
    await sees('No work would be lost');
    first.open();
    await second.reached;
    await ui.submit('Delete team');
    await sees('has work that was not listed before', ui.dialog());
    await sees('This work is nowhere else', ui.dialog());
    expect((await team.get()).status).toBe('stopped');
    await confirm('Delete team');
    expect((await team.request('GET', '')).status).toBe(404);
  });
});
