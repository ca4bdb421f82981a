// One daemon, one browser and one signed-in tab, which reaches the daemon through a relay that can be cut.
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { CHROMIUM, launchChromium, openTab } from '../support/browser.ts';
import { TEST_CLUSTER, TOKEN } from '../support/deployment.ts';
import { useMuster } from '../support/fixtures.ts';
import { shellHold } from '../support/holds.ts';
import { hire, inbox, send, start } from '../support/members.ts';
import { bash, call, gate, setTask, spawn, write } from '../support/model.ts';
import { Relay } from '../support/relay.ts';
import { mint } from '../support/tokens.ts';

const VIEWS = ['Overview', 'Agents', 'Timeline', 'Tasks', 'Mail', 'Approvals', 'Merges', 'Diff', 'Usage', 'Report'];
const muster = useMuster();

test('pages are served under a strict policy, and shadow nothing of the API', async () => {
  const page = await fetch(`${muster.url}/teams/any/tasks/1`);
  expect(page.headers.get('content-security-policy')).toMatch(
    /^default-src 'none'; script-src 'self'; style-src 'self';/,
  );
  const [script] = /\/assets\/[\w-]+\.js/.exec(await page.text());
  expect(await (await fetch(muster.url + script)).text()).not.toContain('ZodError');
  for (const path of ['/v1/nothing', '/nothing', '/assets/gone.js', '/assets/..%2F..%2Fcli%2Fmain.js'])
    expect(await muster.request('GET', path), path).toMatchObject({ status: 404, body: { code: 'not_found' } });
  for (const code of ['wrong', TOKEN])
    expect((await muster.request('POST', '/sign-in', '', { authorization: `Bearer ${code}` })).status).toBe(401);
});

describe.skipIf(!CHROMIUM)('in Chromium', () => {
  let [browser, relay, tab, page, link] = [];
  const sees = (text, within = page) => within.getByText(text).first().waitFor();
  const press = (name, within = page) => within.getByRole('button', { name, exact: true }).click();
  const region = (name) => page.getByRole('region', { name, exact: true });
  const visit = (team, path = '') => page.goto(`${relay.url}/teams/${team.name}${path}`);

  async function show(view) {
    await page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name: view }).click();
    await page.locator('.loading').waitFor({ state: 'detached' });
  }

  beforeAll(async () => {
    [browser, relay] = await Promise.all([launchChromium(muster.env.HOME), new Relay().start(muster.url)]);
    tab = await openTab(browser);
    page = tab.page;
    link = relay.url + (await muster.server.prints(/\/#code=\S+/))[0];
    await page.goto(link);
    await sees('No teams yet');
  });
  afterEach(async () => {
    expect(tab.faults.splice(0)).toEqual([]);
    expect(tab.urls.filter((url) => !url.startsWith(`${relay.url}/`) || url.includes(TOKEN))).toEqual([]);
  });
  afterAll(async () => {
    await browser?.close();
    relay?.close();
  });

  test('the printed link signs in once; a token signs in until it is revoked; the reference needs neither', async () => {
    expect(page.url()).toBe(`${relay.url}/`);
    expect(muster.server.stdout + muster.server.stderr).not.toContain(TOKEN);

    const { page: other, faults } = await openTab(browser);
    await other.goto(link);
    await sees('no longer works', other);
    await other.getByRole('link', { name: 'API reference' }).click();
    await other.getByText('Add a task').click();
    await sees('blockedBy', other.locator('#createTask'));
    const {
      paths,
      components: { schemas },
    } = await muster.ok('GET', '/openapi.json');
    expect(await other.locator('.route').count()).toBe(Object.values(paths).flatMap(Object.keys).length);
    await other.getByLabel('Find a route').fill('post createTask');
    await expect.poll(() => other.locator('.route').count()).toBe(1);
    const route = other.locator('#createTask');
    for (const [summary, content] of [
      ['Example answer', '"subject"'],
      ['Errors', 'detail'],
    ]) {
      const part = route.locator('details', { has: other.locator('summary', { hasText: summary }) }).first();
      await part.locator('> summary').click();
      await sees(content, part);
    }
    await other.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await press('Copy', route);
    await sees('Copied', route);
    expect(await other.evaluate(() => navigator.clipboard.readText())).toMatch(/^curl .*\/tasks.*"subject"/s);
    await other.getByLabel('Find a route').fill('listTasks');
    await other.locator('#listTasks > summary').click();
    await other.locator('#listTasks summary', { hasText: /^data/ }).click();
    await sees(schemas.Task.properties.subject.description, other.locator('#listTasks'));

    const team = await muster.team();
    const reader = await mint(muster, { team: team.name, readOnly: true });
    await other.goto(`${relay.url}/teams/${team.name}/mail`);
    await other.getByLabel('Token').fill('mistyped');
    await press('Sign in', other);
    await sees('The token is not valid', other);
    await other.getByLabel('Token').fill(reader.token);
    await press('Sign in', other);
    await sees('No mail', other);
    await reader.revoke();
    await other.getByLabel('Token').waitFor();
    expect(faults).toEqual([]);
    await other.close();
  });

  test('a person starts and funds a team, answers its question, plan and command in place, and reads what landed', async () => {
    const options = [{ label: 'Red' }, { label: 'Blue' }];
    muster.model.script('painters', {
      'team-lead': [
        [call('AskUserQuestion', { questions: [{ question: 'Which colour?', header: 'Colour', options }] })],
        [call('EnterPlanMode')],
        [call('ExitPlanMode', { plan: 'Paint it all.' })],
        [call('ExitPlanMode', { plan: 'Paint the door.' })],
        [bash('echo blue > door.txt #\u202e')],
        'The door is blue.',
      ],
    });
    await page.getByRole('link', { name: 'New team' }).click();
    await page.getByLabel(/^Goal/).fill(`Paint something. ${'Take your time. '.repeat(12)}Wash the brush.`);
    await page.getByLabel(/^Name/).fill('painters');
    await page.getByLabel(/^Verify/).fill('echo the paint is dry');
    await page.getByLabel(/^Budget/).fill('0.001');
    await page.getByLabel(/^Repository/).fill(muster.path('missing'));
    await press('Start team');
    await sees('missing', page.getByRole('alert'));
    await page.getByLabel(/^Repository/).fill(muster.repo());
    await press('Start team');
    await page.waitForURL('**/teams/painters');
    expect((await muster.ok('GET', '/v1/teams/painters')).onRedBase).toBe('stop');
    const header = page.locator('.team-header');
    await header.getByRole('button', { name: /^Show all/ }).click();
    await sees('Wash the brush.', header);
    await page.getByLabel('New budget').fill('20');
    await press('Raise budget');
    await sees('Which colour?');

    await page.goBack();
    await page.goBack();
    await region('Needs attention').getByText('1 request to answer').click();
    await page.getByLabel('Blue').check();
    expect(await page.title()).toMatch(/^\(1\) painters/);
    await press('Answer');
    await sees('Paint it all.', page.getByRole('form'));
    await page.getByLabel('Feedback').fill('Only the door.');
    await press('Send back');
    await sees('Paint the door.', page.getByRole('form'));
    await press('Approve plan');
    await sees('echo blue > door.txt #⟨U+202E⟩', page.getByRole('form'));
    await press('Allow');
    await sees('The door is blue.', region('Result'));
    expect((await muster.ok('GET', '/v1/teams/painters/approvals')).data).toMatchObject([
      { status: 'approved', answers: { 'Which colour?': 'Blue' } },
      { status: 'denied', feedback: 'Only the door.' },
      { status: 'approved', kind: 'plan' },
      { status: 'approved', kind: 'permission' },
    ]);

    await page.keyboard.press('8');
    await sees('blue', page.locator('.added'));
    expect(page.url()).toBe(`${relay.url}/teams/painters/diff`);
    await page.keyboard.press('7');
    await page.locator('summary', { hasText: 'landed' }).press('Enter');
    await sees('the paint is dry', page.locator('.code'));
  });

  test('setup shows with its output and who waits for it, and the report says where the time went', async () => {
    const installing = shellHold(muster.path('hold'));
    const team = await muster.team({
      setup: `printf 'fetched %s\\n' '<b>one</b>'; ${installing.command}`,
      scripts: { 'team-lead': [[bash('true')], 'Done.'] },
    });
    await visit(team);
    await sees('fetched <b>one</b>', region('Under way'));
    await sees('Waits for setup');
    await region('Under way').locator('summary').click();
    await region('Under way').locator('.code').waitFor({ state: 'detached' });

    // Two hours on, by the page's clock, each range has an axis of its own length.
    await show('Timeline');
    await page.evaluate(() => {
      const later = Date.now() + 2 * 3_600_000;
      Date.now = () => later;
    });
    for (const [range, reach] of [
      ['1 hour', /^−(1h|[45]\dm)/],
      ['10 minutes', /^−(10|[89])m/],
      ['1 minute', /^−(1m|[45]\ds)/],
      ['All', /^2h/],
    ]) {
      await press(range);
      await page.locator('.timeline svg > g:not(.lane)').last().getByText(reach).waitFor();
    }
    await visit(team);
    await region('Under way').waitFor();
    installing.open();
    await region('Under way').waitFor({ state: 'detached' });
    await team.rests();
    await show('Report');
    await sees('setup', region('Where the time went'));
  });

  test('mail is written to a member, and after a drop the page catches up with no gap or repeat', async () => {
    const team = await muster.team();
    await hire(team, 'ann', { external: true });
    await visit(team, '/mail');
    await page.getByLabel('To', { exact: true }).selectOption('ann');
    await page.getByLabel('Message', { exact: true }).fill('Letter 1');
    await page.keyboard.press('Control+Enter');
    await sees('Letter 1', page.getByRole('article'));
    expect(await inbox(team, 'ann')).toMatchObject([{ from: 'user', content: 'Letter 1' }]);

    relay.isDown = true;
    relay.drop();
    await sees('Reconnecting');
    await send(team, 'ann', 'Letter 2');
    await page.getByLabel('Message', { exact: true }).fill('Letter 3');
    await press('Send');
    await sees('Could not reach Muster');
    relay.isDown = false;
    await press('Send');
    await sees('Letter 3', page.getByRole('article'));
    await show('Overview');
    expect((await region('Activity').innerText()).match(/Letter \d/g)).toEqual(['Letter 3', 'Letter 2', 'Letter 1']);

    await team.request('DELETE', '?force=true');
    await sees('This team is not here');
  });

  test('markup from models, people and repositories stays text in every view', async () => {
    const markup = '<img src=/x id=planted onerror=alert(1)> [link](/x)';
    const held = gate();
    const team = await muster.team({
      files: { 'a.html': `${markup}\n` },
      verify: 'cat a.html',
      scripts: {
        'team-lead': [
          {
            text: markup,
            calls: [call('TaskCreate', { subject: markup, description: markup }), setTask(1, 'in_progress')],
          },
          held.hold([spawn({ description: markup, prompt: markup }), write('<b id=planted>.html', markup)]),
          [call('SendMessage', { to: 'user', message: markup }), setTask(1, 'completed')],
          markup,
        ],
        '*': [markup],
      },
    });
    await held.reached;
    await visit(team, '/agents/team-lead');
    await sees(markup, page.locator('.transcript'));
    held.open();
    await sees('<b id=planted>.html', page.locator('.transcript'));
    await team.rests();
    await sees('completed', page.locator('.team-header'));

    for (const view of VIEWS) {
      await show(view);
      if (view !== 'Approvals' && view !== 'Usage')
        expect(await page.getByRole('main').textContent(), view).toContain(markup);
      expect(await page.locator('#planted, img, a[href="/x"], [role=alert]').count(), view).toBe(0);
    }
  });

  // The page is the same in both modes, and this is the slowest test.
  test.skipIf(TEST_CLUSTER)(
    'with 50 agents and 10,000 events, every view stays small',
    async () => {
      const team = await muster.team({ scripts: { '*': ['Noted.'] }, maxAgents: 50 });
      await team.post('/pause');
      for (let count = 1; count <= 50; count++) await start(team, `agent-${count}`);
      for (let count = 1; count <= 97; count++) await send(team, '*', `Bulletin ${count}`);
      for (let count = 1; count <= 30; count++)
        await team.post('/tasks', {
          subject: `Step ${count}`,
          owner: 'user',
          blockedBy: count > 5 ? [`${count - 5}`] : [],
        });
      await visit(team);
      await press('Resume');
      await team.event('agent.turn', ({ agent }) => agent === 'agent-50');
      expect((await team.get('?wait=100')).lastSeq).toBeGreaterThan(10_000);

      await sees('Idle: Noted.');
      await page.reload();
      await sees('Idle: Noted.');
      for (const view of VIEWS) {
        await show(view);
        expect(await page.locator('main *').count(), view).toBeLessThan(2_000);
        expect(await page.getByRole('alert').count(), view).toBe(0);
      }
      await show('Timeline');
      expect(await page.locator('.lane').count()).toBe(51);

      for (const [view, list, row] of [
        ['Overview', 'Activity', 'li'],
        ['Overview', 'Timeline', '.lane'],
        ['Overview', 'Tasks', 'a.row'],
        ['Tasks', 'Blocked', '.card'],
        ['Mail', 'Mail', 'article'],
        ['Usage', 'By agent', 'tr'],
      ]) {
        await show(view);
        const more = region(list).getByRole('button', { name: /^Show \d+ more/ });
        const step = Number(/\d+/.exec(await more.textContent()));
        const before = await region(list).locator(row).count();
        await more.click();
        expect(await region(list).locator(row).count(), list).toBe(before + step);
      }
    },
    240_000,
  );
});
