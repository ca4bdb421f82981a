// The buttons beside a reason or a warning, each on a team that has really come to that state.
import { renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { job, remoteWithClones } from '../landing/support.ts';
import { obedient } from '../pull-requests/support.ts';
import { CHROMIUM } from '../support/browser.ts';
import { execute, stop } from '../support/database.ts';
import { sharedMuster, useMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { FATAL, hire, start, waitsOn } from '../support/members.ts';
import { bash, gate, mail, never, spawn } from '../support/model.ts';
import { useDashboard } from './support.ts';

const muster = sharedMuster();

describe.skipIf(!CHROMIUM)('remedies', () => {
  const ui = useDashboard(muster);
  const { sees, press, confirm, link, region } = ui;
  const remedy = () => ui.page.locator('.remedy');
  const outcome = () => ui.page.getByRole('status', { name: 'Outcome' });
  const isShownAs = (status) => ui.page.locator('.team-header .heading').getByText(status, { exact: true }).waitFor();

  test('a red base is synced, again once its remote is back, and a red head gets a fix', async () => {
    const { origin, repo, theirs } = remoteWithClones(muster, { a: 'a' });
    const settings = { repo, verify: 'cat mended', onRedBase: 'stop' };
    const team = await muster.team({ ...settings, scripts: { '*': obedient } });
    await job(team, 'Please write b=one');
    await team.rests('stalled');
    commitFiles(theirs, { mended: '' });
    git(theirs, 'push', '--quiet');
    renameSync(origin, `${origin}-away`);

    await ui.visit(team, '/report');
    await region('Summary').locator('summary', { hasText: 'exited with 1' }).click();
    await sees('cat: mended: No such file', region('Summary').locator('details[open] .code'));
    await press('Sync now');
    await sees('main could not be fetched', outcome());
    await press('Close');
    await outcome().waitFor({ state: 'detached' });
    renameSync(`${origin}-away`, origin);
    await ui.page.getByText('1 warning').click();
    await press('Sync again');
    await sees(/Merge .*main: landed/, outcome());
    await isShownAs('completed');
    expect([team.files(), (await team.get()).warnings]).toEqual([['a', 'b', 'mended'], []]);

    await team.patch('', { verify: 'test ! -e b || test -e fix' });
    await sees("verify fails on the team's head", remedy());
    await ui.show('Merges');
    const verdict = ui.page.locator('details', { hasText: 'The branch as it stands' });
    await sees('fails', verdict);
    await press('Ask for a fix');
    await ui.dialog().getByLabel('What to do').fill('Please write fix=it');
    await confirm('Send');
    await isShownAs('completed');
    await verdict.locator('summary', { hasText: 'passes' }).click();
    await verdict.locator('.body').waitFor({ state: 'attached' });
    expect([team.show('fix'), (await team.get()).verified]).toEqual(['it\n', true]);
  });

  test('a change that cannot land leads to its merge', async () => {
    const repo = muster.repo();
    const signing = { 'commit.gpgSign': 'yes', 'gpg.format': 'ssh', 'user.signingKey': muster.path('lost-key') };
    for (const setting of Object.entries(signing)) git(repo, 'config', ...setting);
    const team = await muster.team({ repo, scripts: { '*': obedient } });
    await job(team, 'Please write a=one');
    await ui.visit(team);
    await link('See the merges').click();
    await region('Merge queue').locator('summary', { hasText: 'Please write a=one' }).click();
    await sees('could not be signed', region('Merge queue'));
  });

  test('agents that only talked go on after a message, and the mail can be narrowed to one member', async () => {
    const chatter = (other) => (request) => {
      if (request.heard.includes('Enough.')) return 'Done.';
      return request.results.length > 0 ? 'Sent.' : [mail(other, `Thanks ${request.step}`)];
    };
    const team = await muster.team({ scripts: { ann: chatter('bob'), bob: chatter('ann') } });
    await hire(team, 'bob');
    await start(team, 'ann');
    await ui.visit(team);
    await link('Write a message').click();
    await ui.page.getByLabel('To', { exact: true }).selectOption('Everyone');
    await ui.page.getByLabel('Message', { exact: true }).fill('Enough.');
    await press('Send');
    await isShownAs('completed');
    for (const name of ['ann', 'bob']) expect(team.heard(name)).toContain('Enough.');

    await sees('Thanks', region('Mail'));
    await ui.page.getByLabel('Show the mail of').selectOption('user');
    await expect.poll(() => region('Mail').locator('.prose').allInnerTexts()).toEqual(['Enough.', 'Enough.']);
  });

  test('a failed team leads to the agent that failed, and its board waits until it is resumed', async () => {
    const failing = gate();
    const lead = ({ attempt }) => (attempt === 1 ? failing.hold(FATAL) : never);
    const team = await muster.team({ scripts: { 'team-lead': lead } });
    await team.post('/tasks', { subject: 'Buy paint', owner: 'user' });
    failing.open();
    await team.rests('failed');
    await ui.visit(team);
    await link('Read team-lead').click();
    await sees('A scripted failure', region('Transcript of team-lead'));

    await ui.show('Tasks');
    await sees('Resume the team to change its tasks.');
    await sees('Buy paint', region('Ready'));
    const controls = ui.page.getByRole('button', { name: /^(Add task|Actions for #1)$/ });
    expect(await controls.count()).toBe(0);
    await press('Resume');
    await controls.nth(1).waitFor();
    await press('Pause');
    await sees('Paused until it is resumed.');
    expect(await team.get()).toMatchObject({ status: 'waiting', reason: 'paused' });
  });

  test('a double-click on Pause does not reach the button that takes its place', async () => {
    const team = await muster.team({ scripts: { 'team-lead': [never] } });
    await ui.visit(team);
    await press('Pause');
    await ui.button('Dismiss').hover();
    await ui.page.mouse.down({ clickCount: 2 });
    await ui.page.mouse.up({ clickCount: 2 });
    await press('Resume');
    await ui.button('Pause').waitFor();
    expect((await team.list('/events')).filter(({ data }) => data.dismissedAt)).toEqual([]);
  });

  test('a team that waits long for its model is not at work, and tries now when asked', async () => {
    const away = { status: 503, headers: { 'retry-after': '3000' } };
    const team = await muster.team({ scripts: { 'team-lead': ({ attempt }) => (attempt === 1 ? away : 'Back.') } });
    await team.rests('waiting');
    await ui.open('/');
    await link(team.name, region('On hold')).click();
    await sees('503', remedy());
    await press('Try now');
    await sees('Back.', region('Result'));
  });

  test('a budget that cannot be kept for an unpriced model is cleared', async () => {
    const working = gate();
    const team = await muster.team({ scripts: { ann: [working.hold([bash('true')])] } });
    await start(team, 'ann', { model: 'unpriced' });
    await working.reached;
    await team.patch('', { maxBudgetUsd: 5 });
    working.open();
    await ui.visit(team);
    await sees('A budget cannot be kept', remedy());
    await press('Change “Budget”');
    await ui.dialog().locator('[name=maxBudgetUsd]:focus').fill('');
    await confirm('Save');
    expect((await team.get()).maxBudgetUsd).toBeNull();
  });

  test('warnings that the team has no room for are all shown, each once', async () => {
    const names = Array.from({ length: 20 }, (_, index) => `odd${index + 10}`);
    const files = names.map((name) => [
      `.claude/agents/${name}.md`,
      `---\nname: ${name}\ndescription: Odd.\neffort: very-${name}\n---\nWork.\n`,
    ]);
    const team = await muster.team({ files: Object.fromEntries(files) });
    await ui.visit(team);
    const warnings = ui.page.locator('.warnings');
    await warnings.locator('summary').click();
    await press('Show 2 more', warnings);
    await sees('very-odd29', warnings);
    expect((await warnings.innerText()).match(/(?<=very-)odd\d+/g)).toEqual(names);
  });
});

describe.skipIf(!CHROMIUM)('after a fault', () => {
  const muster = useMuster();
  const ui = useDashboard(muster);

  test('an agent that waits for what will never come is stopped', async () => {
    const team = await muster.team({
      scripts: { 'team-lead': [[spawn({ run_in_background: true })], 'Waiting.'], 'general-*': [never] },
    });
    await waitsOn(team, 'team-lead', 'background');
    // Muster refuses a wait that would go in a circle, so only a fault of its own leads here: a lost wake-up.
    await stop(muster);
    await execute(muster, "update muster.agents set status = 'stopped', job = null where name = 'general-purpose-1'");
    await muster.start();
    await team.post('/resume');
    await ui.visit(team);
    await ui.sees('Agents wait on each other: team-lead waits for general-purpose-1.');
    await ui.press('Stop team-lead');
    await ui.sees('It leads the team, which stops with it.', ui.dialog());
    await ui.confirm('Stop team-lead');
    await team.rests('stopped');
  });
});
