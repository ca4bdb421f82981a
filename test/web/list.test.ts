import { describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser.ts';
import { TOKEN } from '../support/deployment.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { bash, never } from '../support/model.ts';
import { mint } from '../support/tokens.ts';
import { useDashboard } from './support.ts';

describe.skipIf(!CHROMIUM)('the list of teams, and the form for a new one', () => {
  const muster = sharedMuster();
  const ui = useDashboard(muster);
  const { sees, press, region } = ui;
  const row = (name, within = ui.page) => within.getByRole('listitem', { name, exact: true });
  const field = (label) => ui.page.getByLabel(new RegExp(`^${label}`));
  const listed = () => ui.page.locator('.team-row').evaluateAll((rows) => rows.map((one) => one.ariaLabel).sort());
  const person = { name: 'Zoë Tester', email: 'zoe@example.com' };

  async function started() {
    await press('Start team');
    await ui.page.waitForURL('**/teams/*');
    return muster.ok('GET', `/v1${new URL(ui.page.url()).pathname}`);
  }

  test('shows what each team needs, finds it, and dismisses, stops and deletes it', async () => {
    const { page } = ui;
    const repo = muster.repo();
    const asks = await muster.team({
      name: 'asks',
      prompt: 'Mend the <b>login</b> page.',
      permissionMode: 'default',
      scripts: { 'team-lead': [[bash('touch a')]] },
    });
    const paused = await muster.team({ name: 'paused' });
    await paused.post('/pause');
    await muster.team({ name: 'busy', scripts: { 'team-lead': never } });
    const token = await mint(muster, { person, repos: [repo] });
    await token.request('POST', '/v1/teams', { name: 'hers', repo, prompt: 'Add a flag.', maxBudgetUsd: 0.0001 });
    await Promise.all([asks.rests('waiting'), muster.ok('GET', '/v1/teams/hers?wait=100')]);

    const asked = [];
    page.on('request', (request) => asked.push(request.url()));
    await ui.open('/');
    const attention = region('Needs attention');
    await sees('1 request to answer', row('asks', attention));
    await sees('Mend the <b>login</b> page.', row('asks'));
    expect(await row('hers', attention).textContent()).toMatch(/Add a flag.*budget is spent.*by Zoë Tester/);
    await sees('Paused', row('paused', region('On hold')));
    expect(await region('At work').getByRole('listitem').count()).toBe(1);
    expect(asked.filter((url) => url.includes('/v1/teams/'))).toEqual([]);

    const choose = (name, label) => page.getByRole('combobox', { name }).selectOption({ label });
    await page.getByRole('searchbox').fill('zoe FLAG');
    await page.reload();
    await expect.poll(listed, { timeout: 60_000 }).toEqual(['hers']);
    for (const [name, label, names] of [
      ['State', 'On hold', ['paused']],
      ['Repository', repo, ['hers']],
      ['Started by', 'the admin', ['asks', 'busy', 'paused']],
    ]) {
      await press('Clear the filters');
      await choose(name, label);
      await expect.poll(listed).toEqual(names);
    }
    expect(page.url()).toMatch(/\?person=admin$/);
    await press('Clear the filters');

    // The second click comes when the next team's button has taken the place of the first.
    const { x, y } = await ui.button('Dismiss', row('asks')).boundingBox();
    await page.mouse.click(x + 5, y + 5);
    await row('asks').waitFor({ state: 'detached' });
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    expect(await page.title()).toBe('(1) Teams · Muster');
    await choose('Dismissed', 'Only dismissed (1)');
    await expect.poll(listed).toEqual(['asks']);
    await press('Clear the filters');
    await press('Show 1 dismissed team');
    await press('Bring back', row('asks', region('Dismissed teams')));
    await row('asks', attention).waitFor();
    expect(asked.filter((url) => url.endsWith('/dismiss'))).toHaveLength(1);

    await press('Stop', row('paused'));
    await ui.confirm('Stop team');
    await row('paused', region('At rest')).waitFor();
    await press('Delete', row('busy'));
    await sees('No work would be lost');
    await ui.confirm('Delete team');
    await expect.poll(listed, { timeout: 60_000 }).toEqual(['asks', 'hers', 'paused']);

    await ui.signIn(token.token);
    await ui.open('/');
    await row('hers').waitFor();
    expect(await listed()).toEqual(['hers']);
    await page.getByRole('link', { name: 'New team' }).click();
    expect([await field('Repository').inputValue(), await field('Pull request').count()]).toEqual([repo, 0]);
    muster.model.script('*', { '*': never });
    await field('Goal').fill('Tidy up.');
    expect((await started()).createdBy).toEqual(person);
    await ui.signIn(TOKEN);
    await ui.open('/');
    await token.revoke();
  });

  test('shows a part of 1,000 teams, searches them all, and links their pull requests', async () => {
    const { page } = ui;
    await muster.team();
    // A thousand real teams would take minutes to make, so one summary is copied.
    const [summary] = (await muster.ok('GET', '/v1/team-summaries')).data;
    const data = Array.from({ length: 1_000 }, (_, index) => {
      const pullRequest = { number: index + 1, url: `${muster.url}/pulls/${index + 1}`, state: 'open', draft: true };
      return { ...summary, id: `${index}`, name: `nightly-${index}`, pullRequest };
    });
    await page.route('**/v1/team-summaries*', (route) => route.fulfill({ json: { data, nextCursor: null } }));
    await ui.open('/');
    await press('Show 50 more of 950');
    await expect.poll(() => page.locator('.team-row').count()).toBe(100);
    await page.getByRole('searchbox').fill('#123');
    const link = row('nightly-122').getByRole('link', { name: 'Pull request #123, draft' });
    expect(await link.getAttribute('href')).toBe(`${muster.url}/pulls/123`);
    await page.unrouteAll();
  });

  test('names a team from its goal, and fills its form from .muster.json', async () => {
    const { page } = ui;
    const file = { verify: 'true', setup: 'echo file', maxBudgetUsd: 7, verifyOn: 'end', allowedHosts: ['a.example'] };
    const repo = muster.repo({
      '.muster.json': JSON.stringify(file),
      '.claude/agents/boss.md': '---\nname: boss\ndescription: Leads.\n---\nLead.\n',
    });
    muster.model.script('*', { '*': never });
    await ui.open('/new');
    await field('Goal').fill('Rénover the login page, please.');
    const name = await field('Name').inputValue();
    expect(name).toMatch(/^renover-the-login-page-\w{4}$/);
    await muster.team({ name });
    await field('Setup command').fill('echo mine');
    await field('Repository').fill(muster.repo({ '.muster.json': '{ "verfy": "true" }' }));
    await field('Repository').press('Enter');
    await sees(/\.muster\.json cannot be used.*verfy/);
    await press('Start team');
    await sees('Mend .muster.json');

    await field('Repository').fill(repo);
    await field('Repository').press('Control+Enter');
    await sees('has just been filled');
    await sees('a.example', region('More rights'));
    const values = () => Promise.all(['Verify', 'Setup command', 'Budget'].map((label) => field(label).inputValue()));
    expect(await values()).toEqual(['', 'echo mine', '7']);
    await press('Start team');
    await sees(/would not be checked.*Verify command/);
    await field('Allow these').check();
    expect(await values()).toEqual(['true', 'echo mine', '7']);
    await field('Budget').fill('');
    await field('Lead').selectOption('boss');
    await field('Review').selectOption('person');
    await field('Protected paths').fill('.github/**');
    await field('Deadline').fill('2099-01-01T07:00');
    const team = await started();
    expect(team).toMatchObject({
      ...file,
      name: expect.stringMatching(/^renover-the-login-page-/),
      setup: 'echo mine',
      maxBudgetUsd: null,
      review: 'person',
      protectedPaths: ['.github/**'],
      deadline: expect.stringMatching(/^209[89]/),
      trustRepo: false,
      warnings: [],
    });
    expect(team.name).not.toBe(name);
    expect((await muster.ok('GET', `/v1/teams/${team.name}/agents/team-lead`)).type).toBe('boss');

    await ui.open('/new');
    await field('Issue').fill('https://forge.example/owner/project/issues/12');
    expect(await field('Name').inputValue()).toMatch(/^issue-12-/);
    await page.getByTitle(repo, { exact: true }).click();
    await field('Verify').fill('exit 0');
    await field('Setup command').fill('true');
    await press('Start team');
    await sees(/remote/, page.getByRole('alert'));
    await field('Issue').fill('');
    await field('Goal').fill('With no tick.');
    expect(await started()).toMatchObject({ verify: 'exit 0', maxBudgetUsd: 7, allowedHosts: [] });

    const broken = muster.repo({ '.muster.json': '{ "verfy": "true" }' });
    const first = git(broken, 'rev-parse', 'HEAD').trim();
    commitFiles(broken, { later: '' });
    await ui.open('/new');
    await field('Goal').fill('With no file.');
    await field('Repository').fill(broken);
    await field('Start from').fill('main~1');
    const read = page.waitForResponse((response) => response.request().postData()?.includes('main~1'));
    await field('Start from').press('Enter');
    await read;
    await field('Start without it').check();
    expect(await started()).toMatchObject({ base: first, verify: null });
  });
});
