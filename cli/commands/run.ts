import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { ApiError } from '../../client/index.ts';
import { LEAD } from '../../schema/agent.ts';
import { LIMITS } from '../../schema/limits.ts';
import type { CreateTeam, Team, UpdateTeam } from '../../schema/team.ts';
import { userGit } from '../../workspace/source.ts';
import { type Config, readConfig } from '../config.ts';
import { argumentOrInput } from '../input.ts';
import { Link } from '../link.ts';
import { addRunOptions, newTeamOf, type RunOptions, settingsOf } from '../run/options.ts';
import { seeThrough } from '../run/session.ts';
import { interruption } from '../signals.ts';
import { note, styled } from '../terminal.ts';
import { UsageError } from '../usage-error.ts';

const EXAMPLES = `
Examples:
  muster run "Add a --json flag" --verify "npm test" --setup "npm ci"
  muster run --resume add-a-json-flag-1f2e "Document it too"`;

const NO_SANDBOX =
  'There is no sandbox: commands need approval or --allowedTools, and then run unconfined. To get one, install bubblewrap on Linux and leave MUSTER_SANDBOX unset.';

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
  const goal = await argumentOrInput(argument, 'goal');
  const start = await planStart(goal, options);
  const link = await Link.open(config, options.detach ? 'detached' : 'agents');
  const interrupted = interruption();
  try {
    await checkWorkers(link, config);
    const { team, after } = await start(link);
    if (options.detach)
      return console.log(
        options.outputFormat === 'text' ? team.name : JSON.stringify({ team: team.name, branch: team.branch }),
      );
    const style = {
      format: options.outputFormat,
      progress: options.verbose ? 'verbose' : options.print ? 'none' : 'normal',
    } as const;
    const completed = await seeThrough({ link, team, after, style, interrupted, timeoutMs: options.timeout });
    process.exitCode = completed ? 0 : 1;
  } finally {
    await link.close();
  }
}

/** Checks the options before any daemon is started. */
async function planStart(goal: string, options: RunOptions): Promise<(link: Link) => Promise<Started>> {
  const { resume } = options;
  if (resume !== undefined) {
    const settings = settingsOf(options, process.env);
    return (link) => resumeTeam(link, resume, goal, settings);
  }
  if (goal.trim() === '') throw new UsageError('Give the goal as an argument or on standard input: muster run "GOAL"');
  const body = newTeamOf(goal, options, process.env);
  return async (link) => {
    const team = await link.call('createTeam', { body });
    const warning = await uncommittedWarning(body);
    if (warning) note(styled('yellow', warning));
    return { team, after: 0 };
  };
}

async function resumeTeam(link: Link, team: string, followUp: string, settings: UpdateTeam): Promise<Started> {
  const { lastSeq, status } = await link.call('getTeam', { team });
  if (Object.keys(settings).length > 0) await link.call('updateTeam', { team, body: settings });
  // The follow-up goes first, so that the lead takes no step without it. Only a failed lead cannot take mail yet.
  if (status === 'failed') await link.call('resumeTeam', { team });
  if (followUp.trim() !== '') await link.call('sendMessage', { team, body: { to: LEAD, content: followUp } });
  const resumed = await link.call(status === 'failed' ? 'getTeam' : 'resumeTeam', { team });
  return { team: resumed, after: lastSeq };
}

async function uncommittedWarning({ repo = '', includeDirty, baseRef = 'HEAD' }: CreateTeam): Promise<string | null> {
  if (includeDirty || baseRef !== 'HEAD' || !existsSync(`${repo}/`)) return null;
  if (!(await userGit(process.env, repo).ask(['status', '--porcelain']))) return null;
  return 'Warning: the team starts from HEAD and will not see your uncommitted changes. --include-dirty takes them along.';
}

/** The daemon may be one that was started earlier, or elsewhere, with other settings than this command's. */
async function checkWorkers(link: Link, { sandboxMode }: Config): Promise<void> {
  const page = await link.call('listWorkers', { query: { limit: LIMITS.pageSize } }).catch((error: unknown) => {
    // A team's token can resume its team, and may not see the workers.
    if (error instanceof ApiError && error.problem.code === 'forbidden' && sandboxMode !== 'required') return null;
    throw error;
  });
  if (page === null) return;
  const workers = page.data;
  if (workers.length === 0) note(styled('yellow', 'No worker is running, so the team waits until one starts.'));
  if (workers.every(({ sandbox }) => sandbox)) return;
  if (sandboxMode === 'required')
    throw new Error(
      'MUSTER_SANDBOX is required, and the daemon has a worker with no sandbox. Restart that with MUSTER_SANDBOX=required.',
    );
  note(styled('yellow', NO_SANDBOX));
}
