import { LEAD } from '../../schema/agents/agent.ts';
import type { UpdateTeam } from '../../schema/teams/team-settings.ts';
import type { Command } from '../command.ts';
import { type Config, readConfig } from '../config/config.ts';
import { DaemonClient, isRefusal } from '../connection/daemon-client.ts';
import { planNewTeam, type Start, type Started } from '../run/new-team.ts';
import { addRunOptions, type RunOptions, typesWantedBy } from '../run/options.ts';
import { followAndReport } from '../run/session.ts';
import { deadlineOf, settingsOf } from '../run/settings.ts';
import { checkWorkers, NO_SANDBOX } from '../run/workers.ts';
import { argumentOrInput } from '../terminal/input.ts';
import { oneLine, warn } from '../terminal/output.ts';
import { interruption } from '../terminal/signals.ts';
import { UsageError } from '../usage-error.ts';
import { taskFrom, usualType } from './task.ts';

export function addRunCommand(program: Command): void {
  const command = program
    .command('run')
    .description('make a team with a lead, follow it to its end, and print the result')
    .argument('[goal]', 'what the team is to do; it may also come on standard input');
  addRunOptions(command)
    .examples(
      'muster init && muster run "Add a --json flag"',
      'muster run "Add a --json flag" --verify "npm test" --setup "npm ci"',
      'muster run --issue 12 --pr',
      'muster run --resume add-a-json-flag-1f2e "Document it too"',
    )
    .action(run);
}

async function run(argument: string | undefined, options: RunOptions): Promise<void> {
  const config = readConfig(process.env);
  for (const warning of config.warnings) warn(`Warning: ${warning}`);
  // In a loop over issues, standard input is the loop's.
  const goal = options.issue === undefined ? await argumentOrInput(argument, 'goal') : (argument ?? '');
  const start = await planStart(goal, options, config);
  const daemon = await DaemonClient.open(config, options.detach ? 'detached' : 'agents', typesWantedBy(options));
  const interrupted = interruption();
  try {
    const isSandboxed = await checkWorkers(daemon, config, NO_SANDBOX);
    const started = await start({ daemon, isSandboxed, interrupted });
    const { team } = started;
    if (options.detach) {
      for (const { source, message } of team.warnings) warn(oneLine(`${source}: ${message}`));
      return console.log(
        options.outputFormat === 'text' ? team.name : JSON.stringify({ team: team.name, branch: team.branch }),
      );
    }
    const style = {
      format: options.outputFormat,
      progress: options.verbose ? 'verbose' : options.print ? 'none' : 'normal',
    } as const;
    const timeoutMs = started.hasSetDeadline ? undefined : options.timeout;
    const completed = await followAndReport({ ...started, daemon, style, interrupted, timeoutMs });
    process.exitCode = completed ? 0 : 1;
  } finally {
    await daemon.close();
  }
}

/** Checks the options before any daemon is started. */
async function planStart(goal: string, options: RunOptions, config: Config): Promise<Start> {
  const { resume } = options;
  if (resume !== undefined) {
    const settings = settingsOf(options, process.env);
    return async ({ daemon }) => {
      if (options.detach) return resumeTeam(daemon, resume, goal, { ...settings, ...deadlineOf(options) });
      const started = await resumeTeam(daemon, resume, goal, settings);
      return { ...started, hasSetDeadline: await setDeadline(daemon, resume, options) };
    };
  }
  if (goal.trim() === '' && options.issue === undefined) {
    // Its value is optional, so the flag also takes a goal that follows it.
    const hint = options.review === undefined ? '' : '. Put it before --review, which takes the next word for a type.';
    throw new UsageError(`Give the goal as an argument or on standard input: muster run "GOAL"${hint}`);
  }
  return planNewTeam(goal, options, config);
}

/** A team's own token may stop it, but not change its settings. The run then keeps the time itself. */
async function setDeadline(daemon: DaemonClient, team: string, options: RunOptions): Promise<boolean> {
  if (options.timeout === undefined) return false;
  try {
    await daemon.call('updateTeam', { team, body: deadlineOf(options) });
    return true;
  } catch (error) {
    if (!isRefusal(error, 'forbidden')) throw error;
    return false;
  }
}

async function resumeTeam(
  daemon: DaemonClient,
  team: string,
  followUp: string,
  settings: UpdateTeam,
): Promise<Started> {
  const { lastSeq, status } = await daemon.call('getTeam', { team });
  if (Object.keys(settings).length > 0) await daemon.call('updateTeam', { team, body: settings });
  // The follow-up goes first, so that the lead takes no step without it. Only a failed lead cannot take mail yet.
  if (status === 'failed') await daemon.call('resumeTeam', { team });
  if (followUp.trim() !== '') await giveWork(daemon, team, followUp);
  const resumed = await daemon.call(status === 'failed' ? 'getTeam' : 'resumeTeam', { team });
  return { team: resumed, after: lastSeq };
}

/** Mail for the lead, or with no lead a task for a new agent. */
async function giveWork(daemon: DaemonClient, team: string, text: string): Promise<void> {
  const hasLead = (await daemon.list('listAgents', { team })).some(({ name }) => name === LEAD);
  if (hasLead) await daemon.call('sendMessage', { team, body: { to: LEAD, content: text } });
  else await daemon.call('createTask', { team, body: { ...taskFrom(text), agentType: await usualType(daemon, team) } });
}
