import fc from 'fast-check';
import { expect, test } from 'vitest';
import { replaceText } from '../../workers/tools/replace-text.ts';

test.each([
  ['LF text in a CRLF file', 'a\r\nb\r\nc\r\n', 'a\nb', 'x\ny\nz', 'x\r\ny\r\nz\r\nc\r\n'],
  ['CRLF text in an LF file', 'a\nb\n', 'a\r\nb', 'x\r\ny', 'x\ny\n'],
  ['a match that starts at a line break', 'a\r\nb\r\n', '\nb', '', 'a\r\n'],
  ['new lines at the end of a CRLF file', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
  ['mixed endings', 'a\r\nb\nc\r\nd\n', 'a\nb\nc', 'A\nB\nC', 'A\r\nB\nC\r\nd\n'],
  ['a byte-order mark', '\uFEFFa b', 'a', 'x', '\uFEFFx b'],
  ['a byte-order mark that is quoted', '\uFEFFa b', '\uFEFFa', 'x', '\uFEFFx b'],
  ['smart quotes, kept elsewhere', 'say(“a”) ‘b’ \n', 'say("a")', 'x', 'x ‘b’ \n'],
  ['dashes, odd spaces and full-width forms', '1 a\u00A0—（b） 2', 'a -(b)', 'x', '1 x 2'],
  ['trailing blanks, kept elsewhere', 'k \na \t\r\nb\r\n', 'a\nb', 'x\ny', 'k \nx\r\ny\r\n'],
  ['an exact match before a lenient one', '"a" “a”', '"a"', 'x', 'x “a”'],
  ['dollar signs', 'a', 'a', "$& $1 $$ $'\n$&", "$& $1 $$ $'\n$&"],
])('%s', (_, file, search, replacement, text) => {
  expect(replaceText(file, search, replacement, false)).toEqual({ text, count: 1 });
});

test.each([
  ['no match', 'abc', 'x', 'y', /not found/],
  ['similar text', 'if (a) {\n  one();\n}', 'if (a) {\n  two();\n}', 'y', /not found/],
  ['blanks that are not there', 'a\nb', ' \n', 'y', /not found/],
  ['several matches', 'a a a', 'a', 'y', /occurs 3 times/],
  ['several matches after folding', '“a” „a“', '"a"', 'y', /occurs 2 times/],
  ['overlapping matches', 'aaa', 'aa', 'y', /occurs 2 times/],
  ['an empty search', 'a', '', 'y', /empty/],
  ['the same text', 'a', 'a', 'a', /the same/],
  ['a change of nothing', 'a\r\nb', 'a\r\nb', 'a\nb', /change nothing/],
])('%s is refused', (_, file, search, replacement, problem) => {
  expect(replaceText(file, search, replacement, false).problem).toMatch(problem);
});

test('an edit that would exhaust memory is refused', () => {
  expect(replaceText('a'.repeat(200_000), 'a', 'b', true).problem).toMatch(/more than 100000 times/);
  expect(replaceText('a'.repeat(50_000), 'a', 'b'.repeat(50_000), true).problem).toMatch(/would insert more/);
});

const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 12 });
const SEED = { seed: 20_261_225, numRuns: 1_000 };

test('replacing all agrees with split and join, whatever the line endings and the byte-order mark', () => {
  const text = textOf('a', 'b', '\n', '😀', '$&');
  const ending = fc.constantFrom('\n', '\r\n');
  const property = fc.property(text, text, text, text, ending, fc.boolean(), (start, old, end, fresh, eol, hasBom) => {
    fc.pre(old !== '' && old !== fresh);
    const saved = (lf) => (hasBom ? '\uFEFF' : '') + lf.replaceAll('\n', eol);
    const file = `${start}${old}${end}\n`;
    const parts = file.split(old);
    expect(replaceText(saved(file), old, fresh, true)).toEqual({
      text: saved(parts.join(fresh)),
      count: parts.length - 1,
    });
  });
  fc.assert(property, SEED);
});

test('a lenient match changes nothing outside itself', () => {
  const messy = textOf('a', ' ', '\t', '\n', '\r\n', '“', '—', '\u00A0', '😀');
  const retyped = (text) =>
    text
      .replaceAll('“', '"')
      .replaceAll('—', '-')
      .replaceAll('\u00A0', ' ')
      .replace(/[ \t]*\r?\n/g, '\n');
  const property = fc.property(messy, messy, messy, (before, inside, after) => {
    expect(replaceText(`${before}[${inside}]${after}`, `[${retyped(inside)}]`, 'X', false)).toEqual({
      text: `${before}X${after}`,
      count: 1,
    });
  });
  fc.assert(property, SEED);
});
