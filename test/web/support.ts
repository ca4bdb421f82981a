import { execFileSync } from 'node:child_process';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { CHROMIUM, launchChromium, openTab } from '../support/browser.ts';
import { TOKEN } from '../support/deployment.ts';
import { violationsInDialog } from './accessibility.ts';

if (!CHROMIUM) console.warn("The dashboard's browser tests are skipped: there is no chromium on the PATH.");

/** Runs a command that was copied from the page. */
export const runIn = (cwd, command) =>
  execFileSync('sh', ['-c', command], { cwd, env: { PATH: process.env.PATH }, stdio: 'pipe' });

/** One tab for the tests of a `describe.skipIf(!CHROMIUM)`. Each test begins signed in with the admin token. */
export function useDashboard(muster) {
  let [browser, tab] = [];
  const ui = {
    page: null,
    sees: (text, within = ui.page) => within.getByText(text).first().waitFor(),
    button: (name, within = ui.page) => within.getByRole('button', { name, exact: true }),
    press: (name, within = ui.page) => ui.button(name, within).click(),
    link: (name, within = ui.page) => within.getByRole('link', { name, exact: true }),
    region: (name) => ui.page.getByRole('region', { name, exact: true }),
    dialog: () => ui.page.getByRole('dialog'),
    open: (path) => ui.page.goto(muster.url + path),
    visit: (team, path = '') => ui.open(`/teams/${team.name}${path}`),
    /** It holds from the next page that is opened. */
    signIn: (token) => ui.page.evaluate((secret) => localStorage.setItem('muster.token', secret), token),
    /** Presses a button of the open dialog, which must meet WCAG AA as it stands. */
    async submit(name) {
      await ui.button(name, ui.dialog()).waitFor();
      expect.soft(await violationsInDialog(ui.page), `the dialog of "${name}"`).toEqual([]);
      await ui.press(name, ui.dialog());
    },
    /** The same, and the dialog closes. */
    async confirm(name) {
      await ui.submit(name);
      await ui.dialog().waitFor({ state: 'detached' });
    },
    /** Presses a button, and gives what it put on the clipboard. */
    async copied(name, within = ui.page) {
      await ui.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
      await ui.press(name, within);
      await ui.sees('Copied', within);
      return ui.page.evaluate(() => (navigator.clipboard ?? window.hiddenClipboard).readText());
    },
    async show(view) {
      await ui.page.getByRole('navigation', { name: 'Views' }).getByRole('link', { name: view }).click();
      await ui.page.locator('.loading').waitFor({ state: 'detached' });
    },
  };

  beforeAll(async () => {
    browser = await launchChromium(muster.env.HOME);
    tab = await openTab(browser);
    ui.page = tab.page;
    await ui.open('/');
    await ui.signIn(TOKEN);
  });
  afterEach(async () => {
    await ui.signIn(TOKEN);
    expect(tab.faults.splice(0)).toEqual([]);
  });
  afterAll(() => browser?.close());
  return ui;
}
