import { expect, test } from 'vitest';
import { TEST_CLUSTER } from '../support/deployment.ts';
import { MISSING_PROGRAMS } from '../support/services.ts';
import { runChaos } from './run.ts';

const SHORT_RUN = TEST_CLUSTER ? { mode: 'cluster', seed: 1, faults: 12 } : { mode: 'embedded', seed: 1, faults: 4 };
const asked = process.env.MUSTER_CHAOS;
const options = asked
  ? { mode: MISSING_PROGRAMS.length > 0 ? 'embedded' : 'cluster', ...JSON.parse(asked) }
  : SHORT_RUN;

// Every wait inside the run has a limit of its own.
test(`${options.faults} faults from seed ${options.seed} break no invariant`, { timeout: 0 }, async () => {
  const print = asked ? (line) => process.stdout.write(`${line}\n`) : () => undefined;
  const { violations, hits } = await runChaos(options, print);
  expect(violations).toEqual([]);
  if (options.faults > 0) expect(hits).toBeGreaterThan(0);
});
