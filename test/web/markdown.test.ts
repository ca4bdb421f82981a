import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MOST, parseMarkdown, withoutMarks } from '../../web/ui/markdown-tree.ts';
import { CHROMIUM } from '../support/browser.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { write } from '../support/model.ts';
import { useDashboard } from './support.ts';

test.each([
  ['## **Done**: see `a*b`', 'Done: see a*b'],
  ['- _One_ and *two*, ***three***', 'One and two, three'],
  ['__init__.py, 2*3*4, src/*.ts and test/*.ts'],
  ['<b>&lt;</b> <!-- unseen -->'],
  ['[a](javascript:alert(1)) [b](/tokens) [c](//example.com) <mailto:a@example.com>'],
  ['[unseen]: https://example.com'],
  ['/^\\d+\\.\\d+$/ and C:\\src\\_gen\\.env'],
  ['*.log and *.tmp, **/*.ts and **/*.js'],
  ['|a|\n|-|\n|uses `a || b`, and I did not test it|'],
  ['[a](https://example.com "unseen")'],
  ['```sh unseen\nls\n```'],
  ['- 3\n+ 4'],
])('without its marks, %s loses nothing else', (line, words = line) => {
  expect(withoutMarks(line)).toBe(words);
});

test('no word is lost among marks', () => {
  const blocks = ['> ', '- ', '1. ', '# ', '\n', '\n\n', '|', '\n|-|\n'];
  const marks = fc.constantFrom(...blocks, '*', '**', '_', '__', '`', '~~', ' ', '[', ']', '\\', 'w');
  const count = (text) => text.split('w').length;
  const property = fc.property(fc.array(marks, { maxLength: 40, size: 'max' }), (pieces) => {
    // What follows a fence on its line names a language.
    const text = pieces.join('').replace(/`{3,}|~{3,}/g, '$&\n');
    expect(count(withoutMarks(text))).toBe(count(text));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  ['length', 'a'.repeat(MOST.chars + 1)],
  ['tokens', 'a\n'.repeat(MOST.tokens)],
  ['nested quotes', `${'>'.repeat(5_000)} a`],
  ['nested emphasis', `${'*'.repeat(500)}a${'*'.repeat(500)}`],
  ['the size of a table', `${'|a'.repeat(250)}\n${'|-'.repeat(250)}\n${'a\n'.repeat(250)}`],
])('text that is past the limit on %s is not drawn as Markdown', (_, text) => {
  expect(parseMarkdown(text)).toBeNull();
});

describe.skipIf(!CHROMIUM)('Markdown in the dashboard', () => {
  const muster = sharedMuster();
  const ui = useDashboard(muster);
  const texts = (within, selector) => within.locator(selector).allInnerTexts();

  test("a lead's result and a verdict are formatted, and can add no markup, image, heading or hidden address", async () => {
    const picture = `${muster.url}/picture.png`;
    const result = [
      '# All **done**',
      '3. Run `npm test`\n4. Read README.md',
      '| File | Lines |\n|---|---|\n| a.txt | 1 |',
      '```sh\necho "**<b>**"\n```',
      `<img src="/x"> ![A chart](${picture}) [https://example.com](https://example.org/a) https://example.net/b.`,
    ].join('\n\n');
    const findings = [{ file: null, line: null, problem: 'Rename `a`.', blocking: false }];
    const team = await muster.team({
      files: { 'a.txt': 'a' },
      review: 'Review',
      scripts: {
        'team-lead': [[write('b.txt', 'b')], result],
        'review-1': [JSON.stringify({ verdict: 'approve', summary: 'It is **right**.', findings })],
      },
    });
    await team.rests();
    await ui.visit(team);
    const shown = ui.region('Result').locator('.markdown');
    await shown.waitFor();
    expect(await texts(shown, 'strong, li[value="3"] code, td, .code')).toEqual([
      'done',
      'npm test',
      'a.txt',
      '1',
      'echo "**<b>**"\n',
    ]);
    expect(await shown.innerText()).toContain(`<img src="/x"> !A chart (${picture})`);
    expect(await shown.locator('img, b, h1, h2, h3').count()).toBe(0);
    const links = await shown.getByRole('link').evaluateAll((all) => all.map((link) => [link.text, link.href]));
    expect(links).toEqual([picture, 'https://example.org/a', 'https://example.net/b'].map((url) => [url, url]));

    await ui.show('Report');
    expect(await texts(ui.region('Summary'), '.markdown strong')).toEqual(['done']);
    expect(await texts(ui.region('Review'), '.markdown :is(strong, code)')).toEqual(['right', 'a']);
    await ui.open('/');
    await ui.sees(/^Run npm test$/, ui.page.getByRole('listitem', { name: team.name }));
  });

  test("a task's long result is cut at a line, and all of it is shown as it was typed", async () => {
    const result = `${'- **A line** of it\n'.repeat(1_200)}The end.`;
    const team = await muster.team();
    await team.post('/tasks', { subject: 'Write at length', description: 'x' });
    await team.patch('/tasks/1', { status: 'completed', result });
    await ui.visit(team, '/tasks/1');
    const shown = ui.region('#1 Write at length').locator('.markdown');
    await shown.waitFor();
    expect(new Set(await texts(shown, 'li'))).toEqual(new Set(['A line of it']));
    await shown.getByRole('button', { name: 'Show all' }).click();
    await ui.sees('The end.', shown);
    expect(await shown.textContent()).toBe(result);
  });
});
