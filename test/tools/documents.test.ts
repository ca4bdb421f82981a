import { describe, expect, test } from 'vitest';
// The built one, since it starts a process from the file beside it.
import { CONVERSION_LIMITS, convert } from '../../dist/workers/documents/convert.js';
import { htmlToMarkdown } from '../../workers/documents/html.ts';
import { editNotebook } from '../../workers/documents/notebook-edit.ts';
import { notebookToText } from '../../workers/documents/notebook-text.ts';
import { pdfToText } from '../../workers/documents/pdf.ts';
import { pdf } from '../support/pdf.ts';

test('HTML keeps its text, links, code and tables, and loses what no reader sees', () => {
  const html = `<!doctype html><title>API</title><base href="/v2/"><style>p{}</style><script>secret()</script>
    <h2>max_size &amp; more</h2><p>See <a href="next">the
    next</a> <a href="javascript:x()">page</a><img alt="" src="data:,x"><svg><title>icon</title></svg>
    <pre><code><b>if</b> a:<br>    b("\`\`\`")</code></pre><table><tr><th>A<th>B<tr><td><td><p>2</table>`;
  expect(htmlToMarkdown({ html, url: 'https://a.test/v1/page' })).toBe(
    '# API\n\n## max_size & more\n\nSee [the next](https://a.test/v2/next) page\n\n' +
      '````\nif a:\n    b("```")\n````\n\n| A | B |\n|  | 2 |',
  );
});

test('a conversion is ended at its limits, and when its agent stops', async () => {
  const page = { html: '<div>'.repeat(500_000), url: 'https://a.test' };
  const attempt = (limits, signal = new AbortController().signal) =>
    convert('html', page, { signal, failure: 'No', limits: { ...CONVERSION_LIMITS, ...limits } });
  await Promise.all([
    expect(attempt({ ms: 100 })).rejects.toThrow('No: parsing it takes over 0.1 s.'),
    expect(attempt({ megabytes: 1 })).rejects.toThrow('No: parsing it takes over 1 MiB of memory.'),
  ]);
  await expect(attempt({}, AbortSignal.timeout(20))).rejects.toMatchObject({ name: 'TimeoutError' });
});

describe('a PDF', () => {
  const read = (data, rest) =>
    pdfToText({ data, first: 1, last: 99, most: { pages: 2, chars: 60 }, canGoOn: true, ...rest });

  test('is read by the page, within its limits', async () => {
    const data = pdf(['one', '', 'x'.repeat(70), 'four']);
    expect(await read(data)).toBe(
      '[Page 1 of 4]\none\n\n[Page 2 of 4]\n[No text: the page is blank, scanned or drawn.]\n\n' +
        '[There is more. Go on with pages "3-4".]',
    );
    expect(await read(data, { first: 3 })).toMatch(/^\[Page 3 of 4]\nx{60}\n\[page cut]\n\n.*"4-4"/);
    await expect(read(data, { first: 5 })).rejects.toThrow('it ends at page 4');
  });

  test('says when it is scanned, encrypted or damaged', async () => {
    expect(await read(pdf(['', '']), { most: { pages: 2, chars: 999 } })).toMatch(
      /Pages 1-2 of 2 have no text.*scanned/,
    );
    await expect(read(pdf(['one'], { isLocked: true }))).rejects.toThrow(/encrypted PDF/);
    await expect(read(pdf(['one']).subarray(0, 60))).rejects.toThrow(/damaged PDF/);
  });
});

describe('a notebook', () => {
  const ran = { execution_count: 3, outputs: [{ name: 'stdout', output_type: 'stream', text: ['1\n'] }] };
  const code = (id, source, { execution_count, outputs } = { execution_count: null, outputs: [] }) => ({
    ...{ cell_type: 'code', execution_count, id, metadata: {}, outputs, source },
  });
  const prose = (id, source) => ({ cell_type: 'markdown', id, metadata: {}, source });
  const [a, b] = [prose('a', ['# Title']), code('b', ['print(1)'], ran)];
  const notebook = (cells, nbformat_minor = 5) => ({ cells, metadata: { 2: 'ODD' }, nbformat: 4, nbformat_minor });
  const edit = (text, change) => editNotebook({ text, mode: 'replace', source: 'x\n$&', newId: 'new', ...change });
  const lines = ['x\n', '$&'];

  test.each([
    ['by Jupyter', (value) => `${JSON.stringify(value, null, 1)}\n`],
    ['on Windows', (value) => `\uFEFF${JSON.stringify(value, null, '\t').replaceAll('\n', '\r\n')}`],
    ['on one line', (value) => JSON.stringify(value)],
  ])('saved %s changes only where it is edited', (_, spell) => {
    const save = (cells) => spell(notebook(cells)).replace('"ODD"', '[12345678901234567890, 1.0, "\\u00e9"]');
    for (const [before, change, after] of [
      [[a, b], { cellId: 'b' }, [a, code('b', lines)]],
      [[a, b], { cellId: 'cell-1', cellType: 'markdown' }, [a, prose('b', lines)]],
      [[{ attachments: {}, ...a }], { cellId: 'a', cellType: 'code' }, [code('a', lines)]],
      [[{ ...a, source: 'whole', zeta: 1 }], { cellId: 'a' }, [{ ...a, source: 'x\n$&', zeta: 1 }]],
      [[a, b], { mode: 'insert', cellType: 'code' }, [code('new', lines), a, b]],
      [[a, b], { mode: 'insert', cellType: 'markdown', cellId: 'b' }, [a, b, prose('new', lines)]],
      [[], { mode: 'insert', cellType: 'code', source: '' }, [code('new', [])]],
      [[a, b], { mode: 'delete', cellId: 'cell-0' }, [b]],
      [[a, b], { mode: 'delete', cellId: 'b' }, [a]],
      [[a], { mode: 'delete', cellId: 'a' }, []],
    ])
      expect(edit(save(before), change)).toBe(save(after));
  });

  test('of an older format gets no ids, and a cell that is not clear is refused', () => {
    const text = (...args) => JSON.stringify(notebook(...args));
    expect(edit(text([], 4), { mode: 'insert', cellType: 'markdown' })).toBe(text([prose(undefined, lines)], 4));
    expect(() => edit(text([a, b]), { cellId: 'cell-2' })).toThrow('no cell cell-2. Its cells are: a, b.');
    expect(() => edit(text([a, a]), { cellId: 'a' })).toThrow('Name one of cell-0, cell-1');
    expect(() => edit('{"worksheets":[]}', { cellId: 'a' })).toThrow('format 4');
  });

  test('is shown as cells, with bounded outputs', () => {
    const outputs = [
      { output_type: 'display_data', data: { 'image/png': 'AAAA', 'text/plain': ['<Figure>'] } },
      { output_type: 'stream', text: 'x'.repeat(9_000) },
      { output_type: 'error', ename: 'KeyError', evalue: 'k', traceback: ['\x1b[31mline 1\x1b[0m', 'line 2'] },
    ];
    const text = notebookToText(JSON.stringify(notebook([a, code(undefined, 'f()', { outputs })])));
    expect(text.replace(/x{99,}/g, 'X')).toBe(
      '<cell id="a" type="markdown">\n# Title\n</cell>\n<cell id="cell-1" type="code">\nf()\n<output>\n<Figure>\n' +
        '[image/png, not shown]\nX\n[5058 characters left out]\nX\nKeyError: k\nline 1\nline 2\n</output>\n</cell>',
    );
  });
});
