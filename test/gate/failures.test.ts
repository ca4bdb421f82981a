import { expect, test } from 'vitest';
import { findFailures } from '../../workspace/process/failures.ts';

const many = (line) => Array.from({ length: 200 }, (_, index) => line.replaceAll('N', index)).join('\n');

test.each([
  ['TAP', '# Subtest: error N\nok N - error N', 'not ok 7 - sums', '  expected: 3'],
  ['a spec reporter', '  ✔ throws Error N', '  ✖ sums (2ms)', '    expected: 3'],
  ['mocha', '    ✓ fails on N', '  1) sums', '     expected: 3'],
  ['jest', 'PASS tests/error-N.test.js', 'FAIL tests/sums.test.js', '    expected: 3'],
  ['pytest', 'tests/a.py::test_error_N PASSED [ 50%]', '_____ test_sums _____', 'E  expected: 3'],
  ['unittest', 'test_error_N (a.B) ... ok', 'FAIL: test_sums (a.B)', 'expected: 3'],
  ['cargo', 'test error_N ... ok', "thread 'sums' panicked at src/lib.rs:3:5:", ' expected: 3'],
  ['go', '=== RUN   TestErrorN\n--- PASS: TestErrorN', '--- FAIL: TestSums (0.00s)', '    expected: 3'],
  ['a suite that counts', 'PASSED: N\nFAILED: 0', 'FAIL: sums', 'expected: 3'],
  ['a compiler', 'cc -c fileN.c', 'sums.c:3:1: error: no such type', '  | expected: 3'],
])('the failure in the middle of %s comes out', (_, passing, failure, detail) => {
  const { headline, text } = findFailures([many(passing), failure, detail, many(passing), 'Totals'].join('\n'));
  expect(headline).toBe(failure.trim());
  expect(text).toContain(`${failure}\n${detail}`.trim());
  expect(text).toMatch(/Totals$/);
  expect(text.split('\n').length).toBeLessThan(45);
});

test("pytest's headline is the one with the cause", () => {
  expect(findFailures('____ test_a ____\nE boom\nFAILED a.py::test_a - boom').headline).toBe(
    'FAILED a.py::test_a - boom',
  );
});

test('output with no known sign gives its end', () => {
  expect(findFailures(`${many('line N')}\n0 failed\nsomething is off\n`).headline).toBe('something is off');
});

test('many long failures are bounded, and the first twenty are all named', () => {
  const { text } = findFailures(many(`not ok N\n${many('  at somewhere')}`));
  expect(text.length).toBeLessThan(7_000);
  expect(text).toContain('not ok 19\n');
});
