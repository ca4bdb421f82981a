import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { ApiError } from '../client/index.ts';
import { describeError, systemCode } from '../schema/basics/errors.ts';
import { VERSION } from '../schema/version.ts';
import { Command } from './command.ts';
import { addApproveCommand } from './commands/approve.ts';
import { addArchiveCommands } from './commands/archive.ts';
import { addContextCommand } from './commands/context.ts';
import { addControlCommands } from './commands/control.ts';
import { addDeleteCommand } from './commands/delete.ts';
import { addDemoCommand } from './commands/demo.ts';
import { addDiffCommand } from './commands/diff.ts';
import { addDoctorCommand } from './commands/doctor.ts';
import { addInitCommand } from './commands/init.ts';
import { addLogsCommand } from './commands/logs.ts';
import { addPruneCommand } from './commands/prune.ts';
import { addPublishCommand } from './commands/publish.ts';
import { addReportCommand } from './commands/report.ts';
import { addRunCommand } from './commands/run.ts';
import { addScheduleCommands } from './commands/schedule.ts';
import { addServeCommands } from './commands/serve.ts';
import { addSetCommand } from './commands/set.ts';
import { addStatusCommand } from './commands/status.ts';
import { addTaskCommands } from './commands/task.ts';
import { addTeamsCommand } from './commands/teams.ts';
import { addTokenCommand } from './commands/token.ts';
import { addTriggerCommand } from './commands/trigger.ts';
import { addWatchCommand } from './commands/watch.ts';
import { addWebhookCommands } from './commands/webhook.ts';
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

const program = new Command('muster')
  .description('Runs teams of coding agents, and lands their work on one tested branch.')
  .version(VERSION)
  .showHelpAfterError('Add --help for its flags and examples.')
  .examples('muster demo', 'muster init && muster run "Add a --json flag"', 'muster help run')
  .exitOverride();
for (const add of [
  addInitCommand,
  addRunCommand,
  addDemoCommand,
  addTeamsCommand,
  addStatusCommand,
  addWatchCommand,
  addControlCommands,
  addSetCommand,
  addPublishCommand,
  addApproveCommand,
  addTaskCommands,
  addDiffCommand,
  addLogsCommand,
  addReportCommand,
  addContextCommand,
  addScheduleCommands,
  addTriggerCommand,
  addWebhookCommands,
  addDeleteCommand,
  addPruneCommand,
  addServeCommands,
  addDoctorCommand,
  addTokenCommand,
  addArchiveCommands,
])
  add(program);

/** The exit status for a command that threw. */
function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  note(`muster: ${printable(describeError(error))}`);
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
