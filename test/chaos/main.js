// `npm run chaos`. The run itself is a test, so that it shares the suite's scripted model and its processes.
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';

function wholeNumber(text) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const options = new Command('npm run chaos --')
  .description(
    'Breaks real Muster processes while teams work, heals them, and checks that nothing was lost or doubled.',
  )
  .option('--seed <number>', 'draws the fault schedule (default: a random one)', wholeNumber)
  .option('--faults <number>', 'how many faults to inject', wholeNumber, 50)
  .addOption(
    new Option('--mode <mode>', '(default: cluster where Postgres and Redis are installed)').choices([
      'embedded',
      'cluster',
    ]),
  )
  .option('--without-fencing', 'run a copy of the build that lacks the fencing check; this must fail')
  .parse()
  .opts();

const root = resolve(import.meta.dirname, '../..');
const { status } = spawnSync(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', 'test/chaos/chaos.test.ts'], {
  cwd: root,
  stdio: 'inherit',
  env: { ...process.env, MUSTER_CHAOS: JSON.stringify({ seed: randomInt(1e9), ...options }) },
});
process.exit(status ?? 1);
