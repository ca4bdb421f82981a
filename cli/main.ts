import { setFlagsFromString } from 'node:v8';
import { type Command, CommanderError } from 'commander';
import { ApiError } from '../client/index.ts';
import { describeError, systemCode } from '../schema/basics/errors.ts';
import { withFlagNames } from './flag-names.ts';
import { program } from './program.ts';
import { note, printable } from './terminal/output.ts';
import { UsageError } from './usage-error.ts';
import { WASM_FLAGS } from './wasm-flags.ts';

for (const flag of WASM_FLAGS) setFlagsFromString(flag);

// `npm start` runs in the package's folder, but paths on the command line mean the folder where it was typed.
if (process.env.npm_lifecycle_event === 'start' && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);

// A reader such as `head` may leave early, and a terminal may close. Neither is a reason to drop the work.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    if (!['EPIPE', 'EIO', 'ENOSPC'].includes(systemCode(error) ?? '')) throw error;
  });
}

let chosen: Command = program;
program.hook('preAction', (_program, command) => {
  chosen = command;
});

/** The exit status for a command that threw. */
function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const message = error instanceof ApiError ? withFlagNames(error.message, chosen) : describeError(error);
  note(`muster: ${printable(message)}`);
  return error instanceof UsageError || (error instanceof ApiError && error.problem.status === 400) ? 2 : 1;
}

await program.parseAsync().catch((error: unknown) => {
  process.exitCode = explain(error);
});
// Idle connections and libraries' timers must not keep a finished command alive.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
);
process.exit();
