import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { nextPhase } from '../../workers/run/next-phase.ts';

const NOTHING_DUE = { incoming: false, refresh: null, hookState: {}, compaction: null, concluding: false };
/** What makes each phase due, most urgent first. */
const DUE = {
  'merge-subagent': { incoming: true },
  'refresh-files': { refresh: 'try' },
  'run-hooks': { hookState: { due: [{ event: 'Stop' }] } },
  'run-calls': { hasOpenCalls: true },
  compact: { compaction: { cause: 'full' } },
  'end-turn': { concluding: true },
  'take-step': {},
};
const PHASES = Object.keys(DUE);

test.each(PHASES)('%s goes before everything that is less urgent', (phase) => {
  const state = Object.assign({}, NOTHING_DUE, ...Object.values(DUE).slice(PHASES.indexOf(phase)));
  expect(nextPhase(state, state.hasOpenCalls === true)).toBe(phase);
});

test('an agent that has agreed to shut down takes no further step, but finishes its calls', () => {
  const agent = { ...NOTHING_DUE, shutdownAgreed: true };
  expect([nextPhase(agent, true), nextPhase(agent, false)]).toEqual(['run-calls', 'end-turn']);
});

test('the architecture page lists the same phases, in the same order', () => {
  const page = readFileSync(new URL('../../docs/architecture.md', import.meta.url), 'utf8');
  const section = page.split('### What an agent does next')[1].split('\n### ')[0];
  expect([...section.matchAll(/^\| `([\w-]+)` \|/gm)].map(([, phase]) => phase)).toEqual(PHASES);
});
