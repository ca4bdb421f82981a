import { expect, test } from 'vitest';
import { NO_SPENDING } from '../../schema/basics/usage.ts';
import { reportMarkdown } from '../../server/reports/markdown.ts';

function excerptOf(output) {
  const markdown = reportMarkdown({
    team: { name: 'red', status: 'stalled', branch: 'muster/red', head: 'abc', costUsd: 0, usage: NO_SPENDING },
    verification: { command: 'npm test', passed: false, output },
    ...{ landed: [], rejected: [], files: [], shelved: [], tasks: [], agents: [], findings: [], needsAttention: [] },
  });
  return /```text\n(.*)\n```/s.exec(markdown)[1];
}

test("a report shows a failed verify's output whole, or its last whole lines and that it was cut", () => {
  expect(excerptOf('one\n1 failed\n')).toBe('one\n1 failed');
  expect(excerptOf(`${'a test passes\n'.repeat(1_000)}1 failed`)).toMatch(/^… (a test passes\n){200,215}1 failed$/);
});
