// Builds a release in a scratch clone, and records its interface and its data for the tests in test/releases.
// Example: npm run record-release -- v0.2.0. It needs Postgres and Redis to be installed.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { runnerImport } from 'vite';

const [commit] = new Command('npm run record-release --').argument('<commit>', 'the release').parse().args;
const build = mkdtempSync(join(tmpdir(), 'muster-build-'));
const run = (program, ...args) => execFileSync(program, args, { cwd: build, stdio: 'inherit' });
try {
  const id = execFileSync('git', ['rev-parse', '--verify', `${commit}^{commit}`], { encoding: 'utf8' }).trim();
  run('git', 'clone', '--quiet', '--no-checkout', process.cwd(), '.');
  run('git', 'checkout', '--quiet', id);
  run('npm', 'ci', '--no-audit', '--no-fund'); // which also builds
  process.env.MUSTER_RELEASE_BUILD = build;
  // Vite runs the TypeScript, which shares the tests' scripted model and processes.
  await runnerImport(resolve('test/releases/record.ts'));
} finally {
  rmSync(build, { recursive: true, force: true });
}
