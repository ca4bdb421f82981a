// The tree of commands, which `main.ts` runs.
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

export const program = new Command('muster')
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
