// Reading the dashboard: a long transcript, an agent's page, and every view in both themes and on a phone.
import { describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser.ts';
import { TEST_CLUSTER } from '../support/deployment.ts';
import { useMuster } from '../support/fixtures.ts';
import { start, waitsOn } from '../support/members.ts';
import { bash, call, gate, mail, setTask, write } from '../support/model.ts';
import { mint } from '../support/tokens.ts';
import { violationsIn, violationsInDialog } from './accessibility.ts';
import { useDashboard } from './support.ts';

// The embedded database takes a quarter of a minute over the full number.
const STEPS = TEST_CLUSTER ? 500 : 140;
const muster = useMuster({ acp: { plain: {} } });
const asksForSummary = ({ latest }) => latest.includes('about to be compacted');

describe.skipIf(!CHROMIUM)('in Chromium', () => {
  const ui = useDashboard(muster);
  const { sees, press } = ui;
  const turn = (index) => ui.page.locator(`#turn-${index}`);
  const search = () => ui.page.getByRole('searchbox', { name: 'Search the transcript' });
  const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 25 });

  /** How far below the top of the transcript's view an element begins, or null if that is out of sight. */
  const placeOf = (locator) =>
    locator.evaluate((element) => {
      const view = element.closest('.transcript').getBoundingClientRect();
      const { top } = element.getBoundingClientRect();
      return top >= view.top - 1 && top < view.bottom ? Math.round(top - view.top) : null;
    });
  const comesIntoView = (locator) => eventually(() => placeOf(locator)).not.toBeNull();

  async function confirm(label) {
    await press(label);
    await ui.confirm(label);
  }

  test(`${STEPS} steps have numbers, times, anchors, search and marks, and keep the reader's place`, async () => {
    const { page } = ui;
    const lines = Array.from({ length: STEPS }, (_, line) => `line ${line + 1}`);
    lines[9] = `${'x '.repeat(800)}Needle (a.b)`;
    lines[99] = 'a needle (a.b)';
    lines[109] = 'no needle (a-b)';
    const last = gate();
    let steps = 0;
    const script = async (request) => {
      // The endpoint keeps every request, and these are not looked at again.
      muster.model.requests.length = 0;
      if (asksForSummary(request)) return 'I am counting.';
      // Short conversations are also quick ones.
      if (++steps % 100 === 50) await muster.ok('POST', '/v1/teams/long/agents/counter/compact');
      if (steps === STEPS) return last.hold('Counted.');
      return [call('Read', { file_path: 'lines.txt', offset: steps, limit: 1 })];
    };
    const files = { 'lines.txt': lines.join('\n') };
    const team = await muster.team({ name: 'long', files, scripts: { counter: script } });
    await start(team, 'idler', { prompt: undefined });
    await start(team, 'counter', { type: 'Explore' });
    await last.reached;
    const turns = await team.list('/agents/counter/transcript');
    const end = turns.length - 1;

    await ui.visit(team, '/agents/counter');
    await comesIntoView(turn(end));
    const reply = await team.event('agent.turn', ({ data }) => data.index === end);
    expect(await turn(end).locator('time').getAttribute('datetime')).toBe(reply.at);
    expect(await turn(end).getByRole('link').textContent()).toBe(String(STEPS - 1));
    // A compaction's summary is no step, and each page of the transcript numbers its steps alike.
    expect(turns.flatMap(({ steps }) => steps)).toEqual(lines.slice(1).map((_, place) => place + 1));
    expect((await team.get('/agents/counter/transcript?cursor=150&limit=4')).data).toEqual(turns.slice(150, 154));

    // The place holds when earlier turns come, when later ones do, after another tab and after a reload.
    await page.locator('.transcript').evaluate((view) => view.scrollTo(0, 0));
    const read = turn(await page.locator('[data-turn]').nth(2).getAttribute('data-turn'));
    await read.locator('summary').click();
    const place = await placeOf(read);
    expect(place).not.toBeNull();
    await press('Show earlier turns');
    await eventually(() => page.locator('[data-turn]').count()).toBeGreaterThan(30);
    expect(await placeOf(read)).toBe(place);
    last.open();
    await turn(end + 2).waitFor();
    expect(await placeOf(read)).toBe(place);
    await ui.show('Mail');
    await ui.show('Agents');
    expect(await placeOf(read)).toBe(place);
    await sees(/line \d+/, read);
    await page.reload();
    await eventually(() => placeOf(read)).toBe(place);
    await sees(/line \d+/, read);

    await press('Start');
    await comesIntoView(turn(1));
    expect(await turn(1).locator('time').count()).toBe(1);
    const { data: compacted } = await team.event('agent.compacted');
    await sees(/Compacted from .* on request/, page.locator(`#turn-${compacted.index} + .restart`));
    for (let more = 0; more < 3; more++) await press('Show later turns');
    await turn(1).waitFor({ state: 'detached' });
    expect(await page.locator('main *').count()).toBeLessThan(1_000);
    await press('End');
    await comesIntoView(turn(end + 2));

    // An address names a step, or a turn by its index. One that holds only a result leads to its call.
    await turn(end).getByRole('link').click();
    expect(page.url()).toBe(`${muster.url}/teams/long/agents/counter#step-${STEPS - 1}`);
    await page.evaluate(() => location.assign('#step-77'));
    await comesIntoView(page.locator('.turn[aria-current]', { has: page.getByLabel('Step 77', { exact: true }) }));
    await press('Start');
    await page.reload();
    await comesIntoView(turn(1));
    await page.evaluate(() => location.assign('#step-9999'));
    await sees('There is no step 9999');
    const holding = (text) => turns.find(({ content }) => JSON.stringify(content).includes(text)).index;
    await page.evaluate((index) => location.assign(`#turn-${index}`), holding('line 77'));
    await comesIntoView(page.locator(`#turn-${holding('line 77') - 1}[aria-current]`));
    await page.evaluate(() => location.assign('#turn-99999'));
    await sees('There is no turn 99999');
    await page.evaluate((index) => location.assign(`#turn-${index}`), compacted.index);
    await page.waitForURL(`**#turn-${compacted.index}`);
    await page.reload();
    await comesIntoView(page.locator('.turn[aria-current]'));
    expect(await page.locator('.turn[aria-current]').getAttribute('id')).toBe(`turn-${compacted.index}`);

    // The matches are in closed calls that have not been loaded, and one is past where its text is cut.
    const matchIn = (text) => page.locator(`#turn-${holding(text) - 1} .match`);
    await search().fill('NEEDLE (a.b');
    await sees('1 of 2');
    await sees('Needle (a.b)', matchIn('Needle'));
    await search().press('Enter');
    await sees('2 of 2');
    await comesIntoView(matchIn('a needle').getByText('a needle (a.b)'));
    expect(await page.evaluate(() => [...CSS.highlights.get('sought')].map(String))).toEqual(['needle (a.b']);
    await search().press('Shift+Enter');
    await sees('1 of 2');
    await search().press('Enter');
    await press('Next match');
    await matchIn('Needle').waitFor();
    await press('Previous match');
    await matchIn('a needle').waitFor();
    await search().fill('haystack');
    await sees('No matches');
  });

  test("another vendor's overlapping calls each have their own result, and it is not offered a compaction", async () => {
    const update = (sessionUpdate, fields) =>
      JSON.stringify({
        jsonrpc: '2.0',
        method: 'session/update',
        params: { sessionId: 's', update: { sessionUpdate, ...fields } },
      });
    const begins = (command) =>
      update('tool_call', {
        toolCallId: command,
        title: command,
        kind: 'execute',
        status: 'in_progress',
        rawInput: { command },
      });
    const ends = (toolCallId, text) =>
      update('tool_call_update', {
        toolCallId,
        status: 'completed',
        content: [{ type: 'content', content: { type: 'text', text } }],
      });
    const reports = [begins('slow'), begins('quick'), ends('quick', 'hare'), begins('next'), ends('next', 'fox')];
    const line = [...reports, ends('slow', 'tortoise')].join('\n');
    const team = await muster.team({ scripts: { guest: [[call('Print', { line })], 'Done.'] } });
    await start(team, 'guest', { type: 'acp:plain' });
    await team.event('agent.turn', ({ data }) => data.text === 'Done.');

    await ui.visit(team, '/agents/guest');
    const slow = ui.page.locator('.call', { has: ui.page.locator('summary code', { hasText: /^slow$/ }) });
    await sees('ended after step 2', slow);
    await slow.locator('summary').click();
    expect(await slow.locator('.code').last().textContent()).toBe('tortoise');
    await ui.button('Clear').waitFor();
    expect(await ui.button('Compact').count()).toBe(0);
  });

  test("a team that began with another vendor's agent gives new work to one, unless another type is picked", async () => {
    const team = await muster.team({ scripts: { '*': ['Done.'] } });
    await team.post('/tasks', { subject: 'First', agentType: 'acp:plain' });
    await team.rests();
    await ui.visit(team, '/tasks');
    await press('Give work');
    await ui.dialog().getByLabel('What to do').fill('Second');
    await ui.confirm('Send');

    const who = ui.dialog().getByLabel('Who does it');
    await press('Add task');
    expect(await who.locator(':checked').textContent()).toBe('New acp:plain agent');
    await ui.dialog().getByLabel('Subject').fill('Third');
    await who.selectOption('New Explore agent');
    await ui.confirm('Add task');
    await team.rests();
    await ui.visit(team, '/tasks/3');
    await press('Run again');
    await who.selectOption('New acp:plain agent');
    await ui.confirm('Run task again');
    await team.rests();
    const agents = (await team.list('/agents')).filter(({ external }) => !external);
    expect(agents.map(({ name, type, result }) => `${name} ${type} ${result}`)).toEqual([
      'task-1 acp:plain Done.',
      'task-2 acp:plain Done.',
      'task-3 Explore Done.',
      'task-3-2 acp:plain Done.',
    ]);
  });

  test("an agent's page stops a command, compacts, clears and stops the agent, for a token that may", async () => {
    const waiting = gate();
    const script = (request) => {
      if (asksForSummary(request)) return 'I started a server.';
      if (request.latest.includes('Do your part.') && !request.heard.includes('restarted'))
        return [bash('sleep 900', { run_in_background: true })];
      return waiting.hold('Resting.');
    };
    const team = await muster.team({ scripts: { ann: script } });
    await start(team, 'ann');
    await start(team, 'bob', { external: true, prompt: undefined });
    await waiting.reached;

    const controls = () => ui.page.getByRole('button', { name: /Stop agent|Stop command|Compact|Clear/ });
    await ui.signIn((await mint(muster, { team: team.name, readOnly: true })).token);
    await ui.visit(team, '/agents/ann');
    await sees('sleep 900', ui.region('Background commands'));
    expect(await controls().allTextContents()).toEqual([]);
    await ui.signIn((await mint(muster, { team: team.name, member: 'bob' })).token);
    await ui.visit(team, '/agents/ann');
    await sees('This token cannot read this transcript');
    expect(await controls().allTextContents()).toEqual([]);

    await ui.signIn((await mint(muster, { team: team.name })).token);
    await ui.visit(team, '/agents/ann');
    await ui.button('Compact').waitFor();
    expect(await ui.button('Clear').count()).toBe(0);
    await confirm('Stop command');
    expect(await team.list('/commands')).toMatchObject([{ running: false }]);
    waiting.open();
    await ui.button('Clear').waitFor();
    await confirm('Compact');
    await sees('Compacted from');
    await ui.page.getByText('Context and cache').click();
    await sees(/Compactions\s*1/, ui.page.locator('details[open]'));
    await ui.page.getByLabel('Message', { exact: true }).fill('Any news?');
    await press('Send');
    await muster.model.request((request) => request.agent === 'ann' && request.latest.includes('Any news?'));
    await confirm('Clear');
    await sees('Cleared.');
    await confirm('Stop agent');
    expect(await team.get('/agents/ann')).toMatchObject({ status: 'stopped' });
  });

  test('the check of a dialog finds a missing label, and faint text in either theme', async () => {
    await ui.open('/tokens');
    await press('Token for a program');
    await ui.dialog().evaluate((dialog) => {
      dialog.querySelector('h2').style.color = 'silver';
      dialog.querySelector('small').style.color = 'black';
      dialog.append(document.createElement('textarea'));
    });
    const found = await violationsInDialog(ui.page);
    expect(found.map((violation) => /^.*?<\w+/.exec(violation)[0])).toEqual([
      'dark color-contrast: <small',
      'light color-contrast: <h2',
      'light label: <textarea',
    ]);
  });

  test('every view has enough contrast and its labels in both themes, and fits a phone', async () => {
    const { page } = ui;
    const long = 'migrate-the-billing-service-to-the-new-payments-api-part';
    const file = `src/services/billing/providers/stripe/webhooks/${long}`;
    const options = [{ label: 'Red' }, { label: 'Blue', description: 'Like the sky' }];
    const team = await muster.team({
      name: `${long}-one`,
      description: 'Move billing to the new API',
      files: { 'a.txt': 'a\nb\n' },
      verify: '! grep red a.txt',
      maxBudgetUsd: 20,
      scripts: {
        'task-1': [
          [call('Read', { file_path: 'missing.txt' }), bash('echo red >a.txt'), write(`${file}-1.ts`, 'one\n')],
          'Done.',
          [bash('echo b >a.txt'), write(`${file}-2.ts`, 'two\n'), mail('user', 'Look at this.')],
          'Done again.',
        ],
        'task-2': [[setTask(2, 'failed', { result: 'Which version?' })], 'Gave up.'],
        [`${long}*`]: [[call('AskUserQuestion', { questions: [{ question: 'Which colour?', options }] })]],
      },
    });
    await team.post('/tasks', { subject: 'Add the files', agentType: 'general-purpose' });
    await team.post('/tasks', { subject: 'Upgrade', agentType: 'general-purpose', blockedBy: ['1'] });
    await team.post('/tasks', { subject: 'Release', blockedBy: ['2'] });
    await team.post('/schedules', { to: 'user', prompt: 'Look again.', at: '2099-01-01T00:00:00Z' });
    await muster.ok('POST', '/v1/schedules', { at: '2099-01-01T00:00:00Z', team: { prompt: 'Tidy up.' } });
    for (const name of [`${long}-1`, `${long}-2`]) {
      await start(team, name);
      await waitsOn(team, name, 'approval');
    }
    await team.event('agent.turn', ({ data }) => data.text === 'Gave up.');
    const [merge] = await team.list('/merges');

    const home = `/teams/${team.name}`;
    await ui.visit(team);
    await page.locator('.tabs').waitFor();
    const linked = await page.locator('.top nav a, .tabs a').evaluateAll((links) => links.map((link) => link.pathname));
    const details = [`agents/task-1#turn-2`, `agents/${long}-1`, 'tasks/1', 'diff/1', `merges/${merge.id}`];
    const paths = [
      ...linked.filter((path) => path !== '/reference'),
      '/new',
      '/reference#createTeam',
      ...details.map((path) => `${home}/${path}`),
    ];
    expect(paths.length).toBeGreaterThan(18);

    const faults = [];
    async function inspect(path) {
      await page.setViewportSize({ width: 1280, height: 800 });
      await page.locator('main h1').first().waitFor();
      await page.locator('.loading').first().waitFor({ state: 'detached' });
      for (const violation of await violationsIn(page)) faults.push(`${path} ${violation}`);
      await page.setViewportSize({ width: 390, height: 800 });
      if (await page.evaluate(() => document.documentElement.scrollWidth > 390))
        faults.push(`${path} scrolls sideways`);
    }
    const goTo = (path) =>
      page.evaluate((to) => {
        history.pushState(null, '', to);
        dispatchEvent(new PopStateEvent('popstate'));
        return new Promise(requestAnimationFrame);
      }, path);

    for (const path of paths) {
      await goTo(path);
      await inspect(path);
    }

    // On the phone, the last tab comes into view, and names that do not fit keep their ends.
    const isWhole = (element) => {
      const { left, right } = element.getBoundingClientRect();
      return left >= 0 && right <= 390;
    };
    await goTo(`${home}/report`);
    await eventually(() => page.locator('.tabs [aria-current]').evaluate(isWhole)).toBe(true);
    await goTo(`${home}/agents/${long}-2`);
    const name = page.locator('.tree [aria-current] .long-name');
    expect(await name.textContent()).toBe(`${long}-2`);
    expect(await name.evaluate(isWhole)).toBe(true);
    expect(await name.getAttribute('data-end')).toBe('s-api-part-2');
    expect(await name.locator('> span').evaluate((start) => start.scrollWidth > start.clientWidth)).toBe(true);

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });
    const dark = await background();
    await page.getByLabel('Theme').selectOption('Light theme');
    expect([await background(), dark === light]).toEqual([light, false]);
    await page.emulateMedia({ colorScheme: 'light' });
    await page.getByLabel('Theme').selectOption('Dark theme');
    await page.reload();
    await ui.button('Sign out').waitFor();
    expect(await background()).toBe(dark);
    await page.getByLabel('Theme').selectOption('System theme');
    expect(await background()).toBe(light);
    await ui.link('Skip to the content').press('Enter');
    await page.locator('main:focus').waitFor();

    await press('Sign out');
    await inspect('the sign-in page');
    expect(faults).toEqual([]);
  });
});
