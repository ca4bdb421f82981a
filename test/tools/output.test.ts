import { expect, test } from 'vitest';
import { maskSecrets, OUTPUT_LIMITS, OutputCapture } from '../../workspace/process/output.ts';

function captured(text, chunkLength = text.length) {
  const capture = new OutputCapture(null);
  for (let at = 0; at < text.length; at += chunkLength) capture.add(text.slice(at, at + chunkLength));
  return capture.text();
}

test('colours and control characters are stripped', () => {
  expect(captured('\x1b[31mred\x1b[0m\0\x07\r\n\tnext\rlast\n')).toBe('red\n\tnext\nlast');
});

test('output at the limits is whole, and past either one keeps both ends and counts the rest', () => {
  expect(captured('x'.repeat(OUTPUT_LIMITS.chars))).toHaveLength(OUTPUT_LIMITS.chars);
  expect(captured('x\n'.repeat(OUTPUT_LIMITS.lines))).not.toContain('left out');
  for (const output of [`first\n${'x\n'.repeat(OUTPUT_LIMITS.lines)}last`, `first${'x'.repeat(99_999)}last`]) {
    const [, head, omitted, tail] = /^(first.*)\n\[(\d+) characters left out\.\]\n(.*last)$/s.exec(captured(output, 7));
    expect(head.length + Number(omitted) + tail.length).toBe(output.length);
    expect(head.length + tail.length).toBeLessThanOrEqual(OUTPUT_LIMITS.chars);
  }
});

test('a cut splits neither an emoji nor a secret', () => {
  expect(captured(`a${'😀'.repeat(40_000)}b`).isWellFormed()).toBe(true);
  const masked = maskSecrets(captured('QQQQQQQQQQQQZ '.repeat(9_000)), { KEY: 'QQQQQQQQQQQQZ' });
  expect(masked).not.toMatch(/[QZ]/);
});

test('masking takes the longest value first, and each line of a value, but not short or blank ones', () => {
  const env = { A: 'secret', B: 'secret-longer', PEM: 'line one\r\n        \nline two', N: '1', WORD: 'masked' };
  expect(maskSecrets('secret-longer secret masked\n1\tline two        .', env)).toBe(
    '[masked $B] [masked $A] [masked $WORD]\n1\t[masked $PEM]        .',
  );
});
