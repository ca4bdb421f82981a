import { defineConfig } from 'vitest/config';
import { WASM_FLAGS } from './cli/wasm-flags.ts';
import { SlowestFirst } from './test/support/sequencer.ts';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    // Tests wait on events. These limits only end one that would wait for ever.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000 } },
    // One more than CI has cores, since a test often waits for the processes that it started.
    maxWorkers: 3,
    // Muster runs in processes of its own, so files can share a worker and what it has loaded.
    isolate: false,
    execArgv: WASM_FLAGS,
    sequence: { sequencer: SlowestFirst },
  },
});
