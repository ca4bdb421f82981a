import { describe, expect, test } from 'vitest';
import { hasGitea, useGitea } from '../forges/support.ts';
import { asPeople, obedient } from '../pull-requests/support.ts';
import { CHROMIUM } from '../support/browser.ts';
import { useMuster } from '../support/fixtures.ts';
import { hire } from '../support/members.ts';
import { gate } from '../support/model.ts';
import { TestTeam } from '../support/team.ts';
import { useDashboard } from './support.ts';

describe.skipIf(!CHROMIUM)('schedules, triggers and pull requests in the dashboard', () => {
  const gitea = useGitea();
  const muster = useMuster({
    get env() {
      return hasGitea ? { ...gitea.env, MUSTER_FORGE_POLL_MS: '1000' } : {};
    },
  });
  const ui = useDashboard(muster);
  const field = (name) => ui.page.getByLabel(new RegExp(`^${name}`));
  const follow = (name) => ui.page.getByRole('link', { name, exact: true }).click();
  const all = async (what) => (await muster.ok('GET', `/v1/${what}`)).data;

  test("a schedule is made without cron in the browser's zone, changed with its secrets kept, and cancelled", async () => {
    const browser = await ui.page.context().newCDPSession(ui.page);
    await browser.send('Emulation.setTimezoneOverride', { timezoneId: 'Europe/Berlin' });
    const repo = muster.repo({ '.muster.json': '{ "maxTurns": 7 }' });
    muster.model.script('*', { '*': obedient });
    await ui.open('/');
    await follow('Schedules');
    await follow('New schedule');
    await field('Goal').fill('Fix one flaky test');
    await field('Name of its teams').fill('flaky');
    await field('Repository').fill(repo);
    await field('Repository').blur();
    await ui.sees('Taken from .muster.json');
    await ui.page.getByText('More settings').click();
    await field('Secrets(?! for)').fill('KEY=a-long-secret');
    await ui.press('Add schedule');
    await ui.sees(/at 22:00 \(in /, ui.region('Every weekday at 22:00, Europe/Berlin'));
    const team = { repo, maxTurns: 7, envNames: ['KEY'] };
    expect(await all('schedules')).toMatchObject([{ cron: '0 22 * * 1-5', timezone: 'Europe/Berlin', team }]);

    await follow('Change');
    await field('Repeat').selectOption('On chosen days');
    for (const day of ['Tuesday', 'Wednesday', 'Friday']) await field(day).uncheck();
    await field('Time of day').fill('06:30');
    await field('Time zone').selectOption('Asia/Tokyo');
    await field('Verify command').fill('true');
    const moved = muster.repo();
    await field('Repository').fill(moved);
    await field('Lead').selectOption('Plan');
    await ui.page.locator('summary', { hasText: 'Limits' }).click();
    await field('Agents at once').fill('3');
    await field('Start from').fill('gone');
    await ui.press('Save');
    await ui.sees(/gone/, ui.page.getByRole('alert'));
    await field('Start from').fill('');
    await ui.press('Save');
    await ui.region('Every Monday and Thursday at 06:30, Asia/Tokyo').waitFor();
    expect(await all('schedules')).toMatchObject([
      { cron: '30 6 * * 1,4', team: { ...team, verify: 'true', repo: moved, leadType: 'Plan', maxAgents: 3 } },
    ]);

    // One that has fired for good can still be changed, although its time has passed.
    await muster.ok('PATCH', '/v1/schedules/1', { at: new Date(Date.now() - 290_000).toISOString() });
    await muster.model.request((request) => request.team === 'flaky');
    await ui.open('/schedules/1');
    await field('Goal').fill('Fix two');
    await ui.press('Save');
    await ui.sees('Fix two');
    await ui.sees('1 team, last flaky');
    expect(await all('schedules')).toMatchObject([{ nextAt: null, runs: 1 }]);
    await ui.press('Remove schedule');
    await ui.confirm('Remove it');
    await ui.sees('No schedules');
  });

  test("a team's mail is scheduled, changed and cancelled, but not by a token that only reads", async () => {
    const team = await muster.team();
    await Promise.all([hire(team, 'ann'), hire(team, 'bob')]);
    await ui.visit(team);
    await ui.press('Schedule mail');
    await field('Message').fill('Check the links');
    await field('Repeat').selectOption('Once');
    await field('Date').fill('2090-01-31');
    await field('Time zone').selectOption('Asia/Tokyo');
    await ui.confirm('Add schedule');
    await ui.sees('Once, on Tue 31 Jan 2090 at 22:00, Asia/Tokyo');
    expect(await team.list('/schedules')).toMatchObject([{ at: '2090-01-31T13:00:00.000Z' }]);

    await ui.press('Change', ui.region('Schedules'));
    await ui.dialog().getByLabel(/^To/).selectOption('bob');
    await field('Repeat').selectOption('By a cron expression');
    await field('Cron expression').fill('0 3 29 2 *');
    await ui.confirm('Save');
    await ui.sees('At 03:00, on day 29 of the month, only in February, Asia/Tokyo');
    expect(await team.list('/schedules')).toMatchObject([{ to: 'bob', prompt: 'Check the links', at: null }]);

    for (const [repeat, cron] of [
      ['Every day', '0 22 * * *'],
      ['Every hour', '0 * * * *'],
    ]) {
      await ui.press('Change', ui.region('Schedules'));
      await field('Repeat').selectOption(repeat);
      await ui.confirm('Save');
      await ui.sees(repeat, ui.region('Schedules'));
      expect(await team.list('/schedules')).toMatchObject([{ cron }]);
    }

    const { token } = await muster.ok('POST', '/v1/tokens', { team: team.name, readOnly: true });
    await ui.signIn(token);
    await ui.visit(team);
    await ui.sees('Check the links');
    expect(await ui.region('Schedules').getByRole('button').count()).toBe(0);
    expect(await ui.page.getByRole('link', { name: /^(Schedules|Triggers)$/ }).count()).toBe(0);
    await ui.signIn(muster.env.MUSTER_TOKEN);
    await ui.visit(team);
    await ui.press('Cancel schedule');
    await ui.confirm('Remove it');
    await ui.page.getByText('Check the links').waitFor({ state: 'detached' });
    expect(await team.list('/schedules')).toEqual([]);
  });

  test.skipIf(!hasGitea)('a trigger is made, moved to another label, shows its team, and is cancelled', async () => {
    const repo = asPeople(await gitea.repository());
    muster.model.script('*', { '*': obedient });
    const { id: label } = await repo.api('owner', 'POST', 'labels', { name: 'night', color: '#000000' });
    for (const title of ['One', 'Two'])
      await repo.api('owner', 'POST', 'issues', { title, body: 'Do nothing', labels: [label] });
    await ui.open('/triggers/new');
    await field('Daily budget').fill('60');
    await field('Name of its teams').fill('night');
    await field('Instructions').fill('Keep it small.');
    await field('Repository').fill(repo.checkout);
    await ui.press('Add trigger');
    await ui.sees('5 teams at once, with $10.00 each', ui.region('Issues labelled "muster"'));

    await follow('Change');
    await field('Label').fill('night');
    await field('Teams at once').fill('2');
    await ui.press('Save');
    await ui.sees('2 teams at once, with $20.00 each', ui.region('Issues labelled "night"'));
    for (const name of ['night-1', 'night-2'])
      expect((await muster.model.request(({ team }) => team === name)).heard).toContain('Keep it small.');
    await ui.open('/triggers');
    await ui.link('night-1').waitFor();
    await follow('See all');
    const rows = ui.page.locator('.team-row');
    await rows.first().waitFor();
    expect(await rows.evaluateAll((all) => all.map((row) => row.ariaLabel).sort())).toEqual(['night-1', 'night-2']);
    await follow('Triggers');
    await ui.press('Cancel trigger');
    await ui.confirm('Remove it');
    await ui.sees('No triggers');
  });

  test.skipIf(!hasGitea)('an issue becomes a pull request, and a closed one is replaced only when asked', async () => {
    const repo = asPeople(await gitea.repository());
    const makeBase = () => repo.api('owner', 'POST', 'branches', { new_branch_name: 'next' });
    await makeBase();
    const issue = await repo.issue('Add a', 'write a.txt=one');
    const working = gate();
    muster.model.script('*', { '*': working.hold(obedient) });
    await ui.open('/new');
    await field('Issue').fill(String(issue));
    await field('Name').fill('delivers');
    await field('Repository').fill(repo.checkout);
    await field('Permissions').selectOption('bypassPermissions');
    await field('Pull request').selectOption('draft');
    await ui.page.getByText('More settings').click();
    await field('Merge into').fill('next');
    await ui.press('Start team');
    await ui.page.waitForURL('**/teams/delivers');
    const team = new TestTeam(muster, 'delivers', repo.checkout);
    const outcome = ui.page.getByRole('status', { name: 'Outcome' });
    await repo.api('owner', 'DELETE', 'branches/next');
    working.open();
    await ui.sees('The pull request could not be opened', ui.page.locator('.remedy'));
    await ui.press('Publish again');
    await makeBase();
    await ui.confirm('Publish');
    await ui.sees('Its pull request is #2.', outcome);
    await team.rests();
    const pull = await repo.pull(2);
    expect([pull.draft, pull.base.ref, repo.filesOn(team.branch)]).toEqual([true, 'next', ['README.md', 'a.txt']]);
    expect(await ui.link('pull request #2').getAttribute('href')).toBe(pull.html_url);
    await follow('Teams');
    expect(await ui.link('Pull request #2, draft').getAttribute('href')).toBe(pull.html_url);

    await follow('delivers');
    await repo.api('owner', 'PATCH', 'pulls/2', { state: 'closed' });
    await ui.sees('(closed)', ui.page.locator('.team-header'));
    await ui.press('Publish');
    await ui.confirm('Publish');
    await ui.sees('Its pull request is #2, which is closed.', outcome);
    await team.rests();
    expect(await repo.pulls()).toHaveLength(1);

    await ui.press('Publish');
    await ui.dialog().getByLabel('Open a new pull request, since #2 is closed').check();
    await field('Pull request').selectOption('Open none');
    await ui.submit('Publish');
    await ui.sees('“Pull request” says to open none.', ui.dialog());
    await field('Pull request').selectOption('draft');
    await ui.confirm('Publish');
    await ui.sees('Its pull request is #3.', outcome);
    expect(await repo.pull(3)).toMatchObject({ state: 'open', draft: true, base: { ref: 'next' } });

    // It is red on the base too, so no agent is woken for it.
    for (const branch of ['next', team.branch])
      await repo.api('owner', 'POST', `statuses/${repo.tipOf(branch)}`, { context: 'lint', state: 'failure' });
    await ui.sees('CI fails on pull request #3: lint');
  });
});
