// Ways in which the page could mislead: a click that lands on another card, a wrong figure, text with a hole in it.
import { PassThrough } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { dollars } from '../../web/format.ts';
import { CHROMIUM } from '../support/browser.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { becomes, FATAL, hire, start, waitsOn } from '../support/members.ts';
import { bash, call, gate, never, write } from '../support/model.ts';
import { mint } from '../support/tokens.ts';
import { useDashboard } from './support.ts';

const muster = sharedMuster();

const ask = (...questions) =>
  call('AskUserQuestion', {
    questions: questions.map(([question, ...labels]) => ({ question, options: labels.map((label) => ({ label })) })),
  });

describe.skipIf(!CHROMIUM)('in Chromium', () => {
  const ui = useDashboard(muster);
  const cardOf = (agent) => ui.page.getByRole('form', { name: new RegExp(`request of ${agent}$`) });

  test('no card takes a click or a key that was meant for another, and a note with Allow is heard', async () => {
    const names = ['ann', 'bob', 'cy', 'di', 'ed'];
    const scripts = { '*': [[bash('touch a.txt')], 'Done.'] };
    const team = await muster.team({ permissionMode: 'default', askTools: ['Bash'], scripts });
    for (const name of names) {
      await start(team, name);
      await waitsOn(team, name, 'approval');
    }
    const pending = async () => (await team.list('/approvals?status=pending')).map(({ agent }) => agent);
    const { mouse, keyboard } = ui.page;
    const steady = (name, agent) => ui.button(name, cardOf(agent)).and(ui.page.locator('[aria-disabled=false]'));

    await ui.visit(team, '/approvals');
    await cardOf('ann').getByLabel('Feedback').fill('Only this once.');
    await ui.press('Allow', cardOf('ann'));
    await cardOf('ann').waitFor({ state: 'detached' });
    // However slow a double-click is, its second half is no answer.
    await steady('Allow', 'bob').hover();
    await mouse.down({ clickCount: 2 });
    await mouse.up({ clickCount: 2 });
    expect((await team.reaches('ann', 1)).latest).toContain('Only this once.');
    expect(await pending()).toEqual(['bob', 'cy', 'di', 'ed']);

    // The page itself clicks as soon as the card has moved, which a busy machine cannot delay.
    const clickOnceMoved = async (agent) => {
      await steady('Allow', agent).evaluate((button) => {
        // Anywhere else, the browser would scroll to keep the card in its place.
        scrollTo(0, 0);
        const { top } = button.getBoundingClientRect();
        globalThis.clicked = new Promise((resolve) => {
          const watcher = new MutationObserver(() => {
            if (button.getBoundingClientRect().top === top) return;
            watcher.disconnect();
            resolve(button.click());
          });
          watcher.observe(document.body, { childList: true, subtree: true });
        });
      });
      return () => ui.page.evaluate(() => globalThis.clicked);
    };
    await ui.show('Overview');
    let clicked = await clickOnceMoved('cy');
    await team.post('/agents/bob/stop');
    await clicked();
    clicked = await clickOnceMoved('cy');
    await ui.page.locator('.team-header').evaluate((header) => header.before(header.cloneNode(true)));
    await clicked();

    await steady('Deny', 'cy').focus();
    await keyboard.down('Enter');
    await cardOf('cy').waitFor({ state: 'detached' });
    await steady('Allow', 'di').focus();
    await keyboard.down('Enter');
    await keyboard.up('Enter');
    await ui.press('Deny', cardOf('ed'));
    await cardOf('ed').waitFor({ state: 'detached' });
    const statuses = (await team.list('/approvals')).map(({ status }) => status);
    expect(statuses).toEqual(['approved', 'withdrawn', 'denied', 'pending', 'denied']);
  });

  test('a choice can be withdrawn, half an answer is warned of, and drafts outlast a reload', async () => {
    const questions = ask(['Which database?', 'Postgres', 'SQLite'], ['Which port?', '80', '8080']);
    const team = await muster.team({ scripts: { 'team-lead': [[questions], 'Done.'] } });
    await team.rests('waiting');
    await ui.visit(team, '/mail');
    await ui.page.getByLabel('Message', { exact: true }).fill('Half a thought');
    await ui.show('Approvals');
    const [database, port] = ['Which database?', 'Which port?'].map((name) => ui.page.getByRole('group', { name }));
    await database.getByLabel('Postgres').check();
    await database.getByRole('textbox').fill('MySQL');
    expect(await database.getByLabel('Postgres').isChecked()).toBe(false);
    await port.getByLabel('8080').check();
    await ui.page.getByLabel('Feedback').fill('Be quick.');

    await ui.show('Mail');
    await ui.page.reload();
    expect(await ui.page.getByLabel('Message', { exact: true }).inputValue()).toBe('Half a thought');
    await ui.show('Overview');
    expect(await port.getByLabel('8080').isChecked()).toBe(true);
    await ui.press('Clear', port);
    await ui.press('Answer');
    await ui.sees('Which port?', ui.page.getByRole('alert'));
    await ui.press('Answer anyway');
    expect((await team.reaches('team-lead', 1)).results[0].text).toMatch(
      /^Which database\?\nMySQL\n\nWhich port\?\nNot answered.*\n\n.*note:\n\nBe quick\.$/,
    );
  });

  test('several choices are sent together, and a question is declined and read again', async () => {
    const options = ['Red', 'Green', 'Blue'].map((label) => ({ label }));
    const colours = call('AskUserQuestion', {
      questions: [{ question: 'Which colours?', options, multiSelect: true }],
    });
    const team = await muster.team({
      scripts: { ann: [[colours], 'Done.'], bob: [[ask(['Which tin?', 'Big', 'Small'])], 'Done.'] },
    });
    for (const name of ['ann', 'bob']) {
      await start(team, name);
      await waitsOn(team, name, 'approval');
    }
    await ui.visit(team, '/approvals');
    await cardOf('bob').getByLabel('Feedback').fill('Ask the shop.');
    await ui.press('Decline', cardOf('bob'));
    await cardOf('bob').waitFor({ state: 'detached' });
    for (const { label } of options) await cardOf('ann').getByLabel(label).check();
    await cardOf('ann').getByLabel('Green').uncheck();
    await ui.press('Answer');
    expect((await team.reaches('ann', 1)).latest).toContain('Red, Blue');
    expect((await team.reaches('bob', 1)).latest).toContain('Ask the shop.');
    await ui
      .region('Answered')
      .locator('summary', { hasText: /denied.*Which tin/ })
      .click();
    await ui.sees('Ask the shop.', ui.region('Answered'));
  });

  test('a landing shows its flags, review and diff, and each token is offered only what it may do', async () => {
    const team = await muster.team({
      files: { 'check.sh': 'true\n' },
      verify: 'sh check.sh',
      review: 'person',
      scripts: {
        ann: [[bash('echo "exit 0" > check.sh')], 'Done.'],
        bob: [[ask(['Which colour?', 'Red', 'Blue'])], 'Done.'],
      },
    });
    await hire(team, 'eve', { external: true });
    for (const name of ['ann', 'bob']) await start(team, name);
    await team.event('approval.requested', ({ agent }) => agent === 'ann');
    await ui.visit(team, '/approvals');
    await ui.sees('check.sh', cardOf('ann').getByRole('definition'));
    await ui.sees('Review', cardOf('ann').getByRole('term'));
    await cardOf('ann').getByRole('link', { name: 'Read the diff' }).click();
    await ui.sees('exit 0', ui.page.locator('.added'));

    const offeredTo = async (scope) => {
      await ui.signIn((await mint(muster, { team: team.name, ...scope })).token);
      await ui.visit(team, '/approvals');
      await Promise.all(['ann', 'bob'].map((name) => cardOf(name).waitFor()));
      const answers = await ui.page.locator('.approval .primary').allTextContents();
      await ui.show('Mail');
      return [...answers, ...(await ui.button('Send').allTextContents())].sort();
    };
    expect(await offeredTo({ member: 'user' })).toEqual(['Answer', 'Let it land', 'Send']);
    expect(await offeredTo({ member: 'eve' })).toEqual(['Answer', 'Send']);
    expect(await offeredTo({ readOnly: true })).toEqual([]);

    await ui.signIn(muster.env.MUSTER_TOKEN);
    await ui.visit(team, '/approvals');
    await cardOf('ann').getByLabel('Feedback').fill('Leave the check alone.');
    await ui.press('Send back', cardOf('ann'));
    expect((await team.reaches('ann', 2)).latest).toContain('Leave the check alone.');
  });

  test('a person is offered “Always allow” only for rules that their token may add', async () => {
    const [repo, person] = [muster.repo(), { name: 'Ann', email: 'ann@example.com' }];
    const { token, request } = await mint(muster, { person, repos: [repo], limits: { allowedTools: ['Bash'] } });
    muster.model.script('anns', { runs: [[bash('touch a.txt')], 'Done.'], writes: [[write('a.txt', 'a')]] });
    await request('POST', '/v1/teams', { name: 'anns', repo, permissionMode: 'default' });
    for (const name of ['runs', 'writes']) await request('POST', '/v1/teams/anns/agents', { name, prompt: 'Go.' });
    await ui.signIn(token);
    await ui.visit({ name: 'anns' });
    await ui.button('Always allow', cardOf('runs')).waitFor();
    await cardOf('writes').waitFor();
    expect(await cardOf('writes').getByRole('button').allTextContents()).toEqual(['Allow', 'Deny']);
    const rule = await cardOf('runs').locator('p code').textContent();
    await ui.press('Always allow');
    await cardOf('runs').waitFor({ state: 'detached' });
    expect((await request('GET', '/v1/teams/anns')).body.allowedTools).toEqual([rule]);
  });

  test('every cost is the API’s after a discarded reply, a compaction and a stop, and a failed agent is never hidden', async () => {
    const cut = { calls: [write('a.txt', 'a')], cutInput: true, stopReason: 'max_tokens' };
    const team = await muster.team({
      maxBudgetUsd: 50,
      maxAgents: 20,
      scripts: {
        ann: ({ step, attempt }) =>
          step === 0 && attempt === 1 ? { ...cut, usage: { output_tokens: 20_000 } } : 'Done.',
        bob: [never],
        zed: [FATAL],
      },
    });
    for (const name of ['ann', 'bob']) await start(team, name);
    await team.reaches('bob', 0);
    await team.post('/agents/bob/stop');
    for (let count = 1; count <= 12; count++) await hire(team, `idle-${count}`);
    await start(team, 'zed');
    await Promise.all([becomes(team, 'zed', 'failed'), team.event('agent.turn')]);
    await team.post('/agents/ann/compact');
    await team.event('agent.compacted');
    const [whole, ann, bob] = await Promise.all(['', '/agents/ann', '/agents/bob'].map(team.get));
    expect(Math.min(ann.costUsd, bob.costUsd)).toBeGreaterThan(0.05);

    const check = async () => {
      await ui.visit(team);
      const tree = await ui.region('Agents').innerText();
      for (const text of [dollars(ann.costUsd), dollars(bob.costUsd), 'zed']) expect.soft(tree).toContain(text);
      await ui.show('Usage');
      expect.soft(await ui.region('Cost').locator('.legend b').innerText()).toBe(dollars(whole.costUsd));
      const rows = await ui.region('By agent').getByRole('row').allInnerTexts();
      expect(rows.find((row) => row.startsWith('ann'))).toMatch(/^ann\s+1\s+300\s+0%\s+20K\s/);
      expect(rows.find((row) => row.startsWith('bob'))).toContain(dollars(bob.costUsd));
    };
    await check();
    await ui
      .region('Cost')
      .getByRole('img')
      .hover({ position: { x: 5, y: 50 } });
    await expect.poll(() => ui.region('Cost').locator('.legend b').innerText()).toBe(dollars(0));
    // This token sees no event that has a cost, so it stands for the incomplete log of an earlier release too.
    await ui.signIn((await mint(muster, { team: team.name, member: 'user' })).token);
    await check();

    const paid = (await team.list('/events')).filter(({ type }) => type === 'agent.turn' || type === 'agent.spent');
    expect(paid.reduce((sum, { data }) => sum + data.costUsd, 0)).toBeCloseTo(whole.costUsd, 9);
  });

  test('live text is whole after a hidden tab, and starts over when the reply does', async () => {
    const [first, second] = [1, 2].map(() => new PassThrough({ objectMode: true }));
    const begin = gate();
    const cut = { pieces: first, calls: [write('a.txt', 'a')], cutInput: true, stopReason: 'max_tokens' };
    const script = ({ attempt }) => (attempt === 1 ? begin.hold(cut) : { pieces: second });
    const team = await muster.team({ scripts: { 'team-lead': script } });
    const { next } = await team.watch();
    const setHidden = (value) =>
      ui.page.evaluate((hidden) => {
        Object.defineProperty(document, 'hidden', { value: hidden, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
      }, value);
    const live = ui.page.locator('.prose.live');
    const shows = (text) => expect.poll(() => live.allTextContents(), { timeout: 20_000 }).toEqual([text]);

    await ui.visit(team, '/agents/team-lead');
    await ui.sees('Thinking…');
    begin.open();
    first.write('One ');
    await shows('One ');
    await setHidden(true);
    first.write('two ');
    await next(({ data }) => data.text === 'two ');
    await setHidden(false);
    await shows('One two ');
    first.write('three');
    await shows('One two three');
    first.end();
    second.write('Once more');
    await shows('Once more');
    second.end();
    await team.rests();
  });
});
