import { LEAD } from '../../schema/agents/agent.ts';
import { listSome } from '../../schema/basics/text.ts';
import { SYNC_WARNING, type Team } from '../../schema/teams/team.ts';
import type { Command } from '../command.ts';
import { callDaemon, type DaemonClient, withDaemon } from '../connection/daemon-client.ts';
import { argumentOrInput } from '../terminal/input.ts';
import { type Json, printable, printResult, warn } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';

export function addControlCommands(program: Command): void {
  program
    .command('send <team>')
    .description("mail a team's lead, or another member")
    .argument('[message]', 'it may also come on standard input')
    .option('--to <member>', 'the recipient, or "*" for everyone', LEAD)
    .jsonOption('print the message as JSON')
    .examples('muster send nightly "Leave the lock file alone"', 'npm test 2>&1 | muster send nightly --to tester')
    .action(send);
  program
    .command('pause <team>')
    .description('pause a team after the steps under way')
    .jsonOption('print the team as JSON')
    .examples('muster pause nightly')
    .action(async (team: string, options: Json) => printTeam(await callDaemon('pauseTeam', { team }), options));
  program
    .command('resume <team>')
    .description('set a paused, stalled or failed team going again')
    .jsonOption('print the team as JSON')
    .examples('muster resume nightly && muster watch nightly')
    .action((name: string, options: Json) =>
      withDaemon(async (daemon) => {
        const team = await daemon.call('resumeTeam', { team: name });
        printTeam(team, options);
        warnIfUnattended(daemon, team);
      }),
    );
  program
    .command('sync <team>')
    .description("merge the repository's newer commits, and those pushed to a team's branch, into that branch")
    .option('--ref <ref>', 'merge this, in place of the ref that the team started from')
    .jsonOption('print the team as JSON')
    .examples('muster sync nightly && muster watch nightly', 'muster sync nightly --ref release')
    .action(sync);
  program
    .command('dismiss <team>')
    .description("take a team off the dashboard's list until something new needs a person; it is not stopped")
    .option('--undo', 'bring it back')
    .jsonOption('print the team as JSON')
    .examples('muster dismiss nightly')
    .action(async (name: string, { undo, json }: Json & { undo?: boolean }) => {
      const team = await callDaemon(undo ? 'undismissTeam' : 'dismissTeam', { team: name });
      printResult(json, team, `Team ${team.name} is ${undo ? 'back on the list' : 'dismissed'}.`);
    });
  program
    .command('stop <team>')
    .description('stop a background command; or a team or an agent for good, setting unlanded changes aside')
    .argument('[agent]', 'only this agent, and those that it started')
    .option('--command <name>', 'only this background command of the agent, which is told and goes on')
    .jsonOption('print the team, the agent or the command as JSON')
    .examples('muster stop nightly', 'muster stop nightly task-3', 'muster stop nightly task-3 --command command-1')
    .action(stop);
}

async function send(team: string, argument: string | undefined, { to, json }: Json & { to: string }): Promise<void> {
  const content = await argumentOrInput(argument, 'message');
  if (content.trim() === '')
    throw new UsageError(`Give the message as an argument or on standard input: muster send ${team} "MESSAGE"`);
  await withDaemon(async (daemon) => {
    const sent = await daemon.call('sendMessage', { team, body: { to, content } });
    printResult(json, sent, `Sent to ${listSome(sent.recipients)}.`);
    warnIfUnattended(daemon, await daemon.call('getTeam', { team }));
  });
}

function sync(name: string, options: Json & { ref?: string }): Promise<void> {
  return withDaemon(async (daemon) => {
    const team = await daemon.call('syncTeam', { team: name, body: { ref: options.ref } });
    printTeam(team, options);
    for (const { source, message } of team.warnings) if (source === SYNC_WARNING) warn(printable(message));
    warnIfUnattended(daemon, team);
  });
}

async function stop(team: string, agent: string | undefined, options: Json & { command?: string }): Promise<void> {
  if (options.command !== undefined) return stopCommand(team, agent, options.command, options);
  if (agent === undefined) return printTeam(await callDaemon('stopTeam', { team }), options);
  const stopped = await callDaemon('stopAgent', { team, agent });
  printResult(options.json, stopped, `${stopped.name} has ${stopped.status}.`);
}

async function stopCommand(team: string, agent: string | undefined, command: string, { json }: Json): Promise<void> {
  if (agent === undefined)
    throw new UsageError(`Name the agent whose command it is: muster stop ${team} AGENT --command ${command}`);
  const stopped = await callDaemon('stopCommand', { team, agent, command });
  printResult(json, stopped, `${stopped.name} of ${stopped.agent} has stopped.`);
}

export function printTeam(team: Team, { json }: Json): void {
  const { name, status, reason } = team;
  const state = reason === 'paused' ? 'paused.' : `${status}${reason && status !== 'stopped' ? `: ${reason}` : '.'}`;
  printResult(json, team, printable(`Team ${name} is ${state}`));
}

/** The command's own daemon runs no agents, and ends with it. */
export function warnIfUnattended(daemon: DaemonClient, { name, status }: Team): void {
  if (!daemon.isOwn || status !== 'running') return;
  warn(`No daemon is running here. "muster watch ${name}" or "muster serve" lets the team go on.`);
}
