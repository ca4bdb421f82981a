import type { Command } from 'commander';
import { LEAD } from '../../schema/agents/agent.ts';
import { listSome } from '../../schema/basics/text.ts';
import type { Team } from '../../schema/teams/team.ts';
import { type DaemonClient, withDaemon } from '../connection/daemon-client.ts';
import { examples } from '../terminal/format.ts';
import { argumentOrInput } from '../terminal/input.ts';
import { note, printable, printJson, styled } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';

type Json = { json?: boolean };

export function addControlCommands(program: Command): void {
  program
    .command('send')
    .description("mail a team's lead, or another member")
    .argument('<team>')
    .argument('[message]', 'it may also come on standard input')
    .option('--to <member>', 'the recipient, or "*" for everyone', LEAD)
    .option('--json', 'print the message as JSON')
    .addHelpText(
      'after',
      examples('muster send nightly "Leave the lock file alone"', 'npm test 2>&1 | muster send nightly --to tester'),
    )
    .action(send);
  program
    .command('pause')
    .description('pause a team after the steps under way')
    .argument('<team>')
    .option('--json', 'print the team as JSON')
    .addHelpText('after', examples('muster pause nightly'))
    .action(async (team: string, options: Json) =>
      printTeam(await withDaemon((daemon) => daemon.call('pauseTeam', { team })), options),
    );
  program
    .command('resume')
    .description('set a paused, stalled or failed team going again')
    .argument('<team>')
    .option('--json', 'print the team as JSON')
    .addHelpText('after', examples('muster resume nightly && muster watch nightly'))
    .action((name: string, options: Json) =>
      withDaemon(async (daemon) => {
        const team = await daemon.call('resumeTeam', { team: name });
        printTeam(team, options);
        warnIfUnattended(daemon, team);
      }),
    );
  program
    .command('stop')
    .description('stop a background command; or a team or an agent for good, setting unlanded changes aside')
    .argument('<team>')
    .argument('[agent]', 'only this agent, and those that it started')
    .option('--command <name>', 'only this background command of the agent, which is told and goes on')
    .option('--json', 'print the team, the agent or the command as JSON')
    .addHelpText(
      'after',
      examples('muster stop nightly', 'muster stop nightly task-3', 'muster stop nightly task-3 --command command-1'),
    )
    .action(stop);
}

async function send(team: string, argument: string | undefined, { to, json }: Json & { to: string }): Promise<void> {
  const content = await argumentOrInput(argument, 'message');
  if (content.trim() === '')
    throw new UsageError(`Give the message as an argument or on standard input: muster send ${team} "MESSAGE"`);
  await withDaemon(async (daemon) => {
    const sent = await daemon.call('sendMessage', { team, body: { to, content } });
    if (json) printJson(sent);
    else console.log(`Sent to ${listSome(sent.recipients)}.`);
    warnIfUnattended(daemon, await daemon.call('getTeam', { team }));
  });
}

async function stop(team: string, agent: string | undefined, options: Json & { command?: string }): Promise<void> {
  if (options.command !== undefined) return stopCommand(team, agent, options.command, options);
  if (agent === undefined) return printTeam(await withDaemon((daemon) => daemon.call('stopTeam', { team })), options);
  const stopped = await withDaemon((daemon) => daemon.call('stopAgent', { team, agent }));
  if (options.json) printJson(stopped);
  else console.log(`${stopped.name} has ${stopped.status}.`);
}

async function stopCommand(team: string, agent: string | undefined, command: string, { json }: Json): Promise<void> {
  if (agent === undefined)
    throw new UsageError(`Name the agent whose command it is: muster stop ${team} AGENT --command ${command}`);
  const stopped = await withDaemon((daemon) => daemon.call('stopCommand', { team, agent, command }));
  if (json) printJson(stopped);
  else console.log(`${stopped.name} of ${stopped.agent} has stopped.`);
}

function printTeam(team: Team, { json }: Json): void {
  const { name, status, reason } = team;
  if (json) printJson(team);
  else if (reason === 'paused') console.log(`Team ${name} is paused.`);
  else console.log(printable(`Team ${name} is ${status}${reason && status !== 'stopped' ? `: ${reason}` : '.'}`));
}

/** The command's own daemon runs no agents, and ends with it. */
function warnIfUnattended(daemon: DaemonClient, { name, status }: Team): void {
  if (!daemon.isOwn || status !== 'running') return;
  note(styled('yellow', `No daemon is running here. "muster watch ${name}" or "muster serve" lets the team go on.`));
}
