import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { Client } from '../../client/index.ts';
import { LEAD } from '../../schema/agent.ts';
import type { CreateTeam, Team, UpdateTeam } from '../../schema/team.ts';
import { userGit } from '../../workspace/source.ts';
import { readConfig } from '../config.ts';
import { connect } from '../connect.ts';
import { addRunOptions, newTeamOf, type RunOptions, settingsOf } from '../run/options.ts';
import { seeThrough } from '../run/session.ts';
import { interruption } from '../signals.ts';
import { note, styled } from '../terminal.ts';
import { UsageError } from '../usage-error.ts';

const EXAMPLES = `
Examples:
  muster run "Add a --json flag" --verify "npm test" --setup "npm ci" --allowedTools Bash
  muster run --resume add-a-json-flag-1f2e "Document it too"`;

export function addRunCommand(program: Command): void {
  const command = program
    .command('run')
    .description('make a team with a lead, follow it to its end, and print the result')
    .argument('[goal]', 'what the team is to do; it may also come on standard input');
  addRunOptions(command).addHelpText('after', EXAMPLES).action(run);
}

interface Started {
  team: Team;
  after: number;
}

async function run(argument: string | undefined, options: RunOptions): Promise<void> {
  const config = readConfig(process.env);
  const goal = argument ?? (process.stdin.isTTY ? '' : (await text(process.stdin)).trim());
  const start = await planStart(goal, options);
  const need = options.detach ? 'detached' : 'agents';
  let connection = await connect(config, need);
  const interrupted = interruption();
  try {
    const { team, after } = await start(connection.client);
    if (options.detach)
      return console.log(
        options.outputFormat === 'text' ? team.name : JSON.stringify({ team: team.name, branch: team.branch }),
      );
    const reconnect = async (): Promise<Client> => {
      await connection.close();
      connection = await connect(config, need);
      return connection.client;
    };
    const style = {
      format: options.outputFormat,
      progress: options.verbose ? 'verbose' : options.print ? 'none' : 'normal',
    } as const;
    const completed = await seeThrough({
      client: connection.client,
      reconnect,
      team,
      after,
      style,
      interrupted,
      timeoutMs: options.timeout,
    });
    process.exitCode = completed ? 0 : 1;
  } finally {
    await connection.close();
  }
}

/** Checks the options before any daemon is started. */
async function planStart(goal: string, options: RunOptions): Promise<(client: Client) => Promise<Started>> {
  const { resume } = options;
  if (resume !== undefined) {
    const settings = settingsOf(options, process.env);
    return (client) => resumeTeam(client, resume, goal, settings);
  }
  if (goal.trim() === '') throw new UsageError('Give the goal as an argument or on standard input: muster run "GOAL"');
  const body = newTeamOf(goal, options, process.env);
  const warnings = await warningsAbout(body);
  return async (client) => {
    const team = await client.call('createTeam', { body });
    for (const warning of warnings) note(styled('yellow', warning));
    return { team, after: 0 };
  };
}

async function resumeTeam(client: Client, team: string, followUp: string, settings: UpdateTeam): Promise<Started> {
  await client.call('getAgent', { team, agent: LEAD });
  const { lastSeq } = await client.call('getTeam', { team });
  if (Object.keys(settings).length > 0) await client.call('updateTeam', { team, body: settings });
  const resumed = await client.call('resumeTeam', { team });
  if (followUp !== '') await client.call('sendMessage', { team, body: { to: LEAD, content: followUp } });
  return { team: resumed, after: lastSeq };
}

async function warningsAbout({
  repo = '',
  includeDirty,
  baseRef = 'HEAD',
  permissionMode,
  allowedTools = [],
}: CreateTeam): Promise<string[]> {
  const isAtStake = !includeDirty && baseRef === 'HEAD' && existsSync(`${repo}/`);
  const isDirty = isAtStake && Boolean(await userGit(process.env, repo).ask(['status', '--porcelain']));
  const mayRunCommands = permissionMode === 'bypassPermissions' || allowedTools.some((rule) => rule.startsWith('Bash'));
  return [
    ...(isDirty
      ? [
          'Warning: the team starts from HEAD and will not see your uncommitted changes. --include-dirty takes them along.',
        ]
      : []),
    ...(mayRunCommands || permissionMode === 'plan'
      ? []
      : ['Note: agents cannot run commands. To let them, pass --allowedTools Bash.']),
  ];
}
