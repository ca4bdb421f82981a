import { describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/browser.ts';
import { TOKEN } from '../support/deployment.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { never } from '../support/model.ts';
import { mint } from '../support/tokens.ts';
import { useDashboard } from './support.ts';

const muster = sharedMuster();

describe.skipIf(!CHROMIUM)('tokens', () => {
  const ui = useDashboard(muster);

  test("the form for a new team asks a colleague about only those of the file's rights that their token allows", async () => {
    const repo = muster.repo({
      '.muster.json': JSON.stringify({ allowedHosts: ['given.test', 'other.test'], push: true }),
    });
    const person = { name: 'Filer', email: 'filer@example.com' };
    const { token } = await mint(muster, { person, repos: [repo], limits: { allowedHosts: ['given.test'] } });
    await ui.signIn(token);
    await ui.open('/new');
    await ui.sees('["other.test"]', ui.region('Left out'));
    await ui.sees('["given.test"]', ui.region('More rights'));
    await ui.page.getByLabel('Allow these for this team').check();
    await ui.page.getByLabel(/^Goal/).fill('Work.');
    await ui.page.getByLabel(/^Name/).fill('from-file');
    muster.model.script('from-file', { 'team-lead': ['Done.'] });
    await ui.press('Start team');
    await ui.page.waitForURL('**/teams/from-file');
    expect(await muster.ok('GET', '/v1/teams/from-file')).toMatchObject({ allowedHosts: ['given.test'], push: false });
    await ui.signIn(TOKEN);
  });

  test('the admin gives a colleague a token, who signs in with it and sees only their own, until it is revoked', async () => {
    const repo = muster.repo();
    await muster.team({ name: 'of-the-admin', repo });
    await ui.open('/tokens');
    await ui.press('Token for a program');
    await ui.dialog().getByLabel('Team').fill('of-the-admin');
    await ui.dialog().getByLabel('It only reads').check();
    await ui.confirm('Make token');
    await ui.sees('Reaches team of-the-admin, read-only.');

    await ui.press('Token for a colleague');
    const field = (label) => ui.dialog().getByLabel(label);
    await field(/^Name/).fill('Tester');
    await field(/^Email/).fill('tester@example.com');
    await field(/^Repositories/).fill(repo);
    await field(/^Largest budget/).fill('20');
    await field(/^Hosts/).fill('example.com\nexample.org');
    await field(/^Widest mode/).selectOption('default');
    await field(/^Rules/).fill('Bash');
    for (const right of [/^run with no sandbox/, /^get the uncommitted/, /^use other vendors/, /^add MCP/])
      await field(right).check();
    await ui.confirm('Make token');
    await ui.sees('This is for Tester');
    const token = await ui.copied('Copy token', ui.region('New token'));
    const asPerson = (...request) => muster.request(...request, { authorization: `Bearer ${token}` });
    expect((await asPerson('GET', '/v1/access', undefined)).body).toMatchObject({
      repos: [repo],
      limits: {
        maxBudgetUsd: 20,
        allowedHosts: ['example.com', 'example.org'],
        permissionMode: 'default',
        allowedTools: ['Bash'],
        unsandboxed: true,
        includeDirty: true,
        acpAgents: true,
        mcpServers: true,
        push: false,
        trustRepo: false,
      },
    });
    await asPerson('POST', '/v1/teams', { name: 'of-the-tester', repo, permissionMode: 'default' });

    await ui.press('Sign out');
    await ui.page.getByLabel('Token').fill(token);
    await ui.press('Sign in');
    await ui.sees('This page is not for this token');
    await ui.page.getByRole('link', { name: 'Teams', exact: true }).click();
    await ui.sees('of-the-tester');
    expect(await ui.page.getByText(/of-the-admin|^Tokens$/).count()).toBe(0);
    await ui.press('Signed in: Tester');
    await ui.sees('spend up to $20 each');

    await ui.visit({ name: 'of-the-tester' });
    await ui.press('Settings');
    const offered = await ui
      .dialog()
      .locator('[name]')
      .evaluateAll((all) => all.map(({ name }) => name));
    expect(['allowedHosts', 'allowedTools', 'trustRepo', 'push'].filter((name) => offered.includes(name))).toEqual([
      'allowedHosts',
      'allowedTools',
    ]);
    expect(await ui.dialog().locator('option[value=bypassPermissions]').count()).toBe(0);
    await ui.dialog().locator('[name=verify]').fill('true');
    await ui.confirm('Save');
    expect((await muster.ok('GET', '/v1/teams/of-the-tester')).verify).toBe('true');

    muster.model.script('at-work', { 'team-lead': [never] });
    await asPerson('POST', '/v1/teams', { name: 'at-work', repo, prompt: 'Work.', permissionMode: 'default' });
    await ui.signIn(TOKEN);
    await ui.open('/tokens');
    const row = ui.page.getByRole('article', { name: 'Tester' });
    await ui.press('Revoke', row);
    await ui.confirm('Revoke');
    await row.waitFor({ state: 'detached' });
    expect((await asPerson('GET', '/v1/teams', undefined)).status).toBe(401);

    const unattended = ui.region('Teams whose person has no token');
    await unattended.waitFor();
    expect(await unattended.getByRole('link').allInnerTexts()).toEqual(['at-work']);
    await ui.press('Pause', unattended);
    await unattended.waitFor({ state: 'detached' });
    expect(await muster.ok('GET', '/v1/teams/at-work')).toMatchObject({ reason: 'paused' });

    await ui.press('Token for a colleague');
    for (const [label, text] of [
      [/^Name/, 'Pusher'],
      [/^Email/, 'pusher@example.com'],
      [/^Repositories/, repo],
    ])
      await field(label).fill(text);
    for (const right of [/^push, read/, /^use the repository's/]) await field(right).check();
    await ui.confirm('Make token');
    const { limits } = (await muster.ok('GET', '/v1/tokens')).data.at(-1);
    expect(limits).toMatchObject({ push: true, trustRepo: true, unsandboxed: false });
  });
});
