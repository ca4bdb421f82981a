import axe from 'axe-core';

const WCAG_AA = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa'];

/** What axe-core finds against WCAG AA in a part of the page, in the light theme and in the dark one. */
export async function violationsIn(page, selector = 'html') {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  const found = [];
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(
      ([part, runOnly]) => window.axe.run(part, { runOnly, preload: false, resultTypes: ['violations'] }),
      [selector, colorScheme === 'light' ? WCAG_AA : ['color-contrast']],
    );
    for (const { id, nodes } of violations)
      found.push(`${colorScheme} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  }
  return found;
}

const checkedDialogs = new Set();

/** The same for the open dialog. One with the buttons, fields and styles of an earlier one is not checked again. */
export async function violationsInDialog(page) {
  const dialog = page.getByRole('dialog');
  await dialog.locator('.loading').waitFor({ state: 'detached' });
  const kind = await dialog.evaluate((element) => {
    const describe = ({ tagName, className, name, type, textContent }) =>
      [tagName, className, name, type === 'submit' && textContent].join();
    return [...new Set([...element.querySelectorAll('*')].map(describe))].join();
  });
  if (checkedDialogs.has(kind)) return [];
  checkedDialogs.add(kind);
  return violationsIn(page, 'dialog[open]');
}
