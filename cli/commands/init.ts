import { lstatSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Check } from '../../schema/teams/check.ts';
import { SETTINGS_FILE, type SettingsFile } from '../../schema/teams/settings-file.ts';
import type { CreateTeam } from '../../schema/teams/team-settings.ts';
import { userGit } from '../../workspace/source/source.ts';
import type { Command } from '../command.ts';
import { type Config, readConfig } from '../config/config.ts';
import { DaemonClient } from '../connection/daemon-client.ts';
import { adviceOnFailure, adviceOnNoTests } from '../init/advice.ts';
import { tryChecks } from '../init/trial.ts';
import { givenRemoteOf } from '../run/given-repo.ts';
import { type RunOptions, runOptionsNamed } from '../run/options.ts';
import { settingsOf } from '../run/settings.ts';
import { checkWorkers } from '../run/workers.ts';
import { checkoutOf, hasUncommittedChanges } from '../settings-file/checkout.ts';
import { Consent } from '../settings-file/consent.ts';
import { describeSettings } from '../settings-file/describe.ts';
import { duration } from '../terminal/format.ts';
import { askYesOrNo, canAsk } from '../terminal/input.ts';
import { note, printable, printJson, printResult, styled, warn } from '../terminal/output.ts';
import { interruption } from '../terminal/signals.ts';
import { UsageError } from '../usage-error.ts';

interface InitOptions extends Partial<RunOptions> {
  force?: boolean;
  trial: boolean;
  json?: boolean;
}

const SHARED_FLAGS: (keyof RunOptions)[] = [
  'setup',
  'verify',
  'verifyTimeout',
  'allowHost',
  'var',
  'protect',
  'envFile',
  'setupEnvFile',
];
const NO_SANDBOX = "There is no sandbox, so the project's commands run unconfined.";
const SHOWN_LINES = { passed: 8, failed: 30 };

export function addInitCommand(program: Command): void {
  const command = program
    .command('init')
    .description(`find how the project is installed and tested, try that, and write ${SETTINGS_FILE}; needs no key`)
    .option('--repo <path>', 'the repository (default: the current directory)');
  for (const option of runOptionsNamed(SHARED_FLAGS)) command.addOption(option);
  command
    .option('--force', `replace an existing ${SETTINGS_FILE}`)
    .option('--no-trial', 'write the file without trying the commands')
    .jsonOption('print the path, the settings, how the trial went and whether the file was written, as JSON')
    .examples('muster init', 'muster init --verify "npm run lint && npm test" --force')
    .action(init);
}

async function init(options: InitOptions): Promise<void> {
  const config = readConfig(process.env);
  const { env, setupEnv, ...flags } = settingsOf(options, process.env);
  const root = await findRoot(options.repo ?? '.');
  const path = join(root, SETTINGS_FILE);
  const isReplacing = lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  if (isReplacing && !options.force && !(canAsk() && (await askYesOrNo(`${path} exists. Replace all of it?`))))
    throw new UsageError(`${path} exists, and is left as it is. --force replaces it.`);

  const settings = await proposeSettings(root, flags, options.trial);
  const trial = options.trial ? await runTrial(config, { ...settings, repo: root, env, setupEnv }) : null;
  if (trial && trial.outcome !== 'passed') {
    if (options.json) printJson({ path, settings, trial, written: false });
    process.exitCode = 1;
    return;
  }
  // Removed first, so that a link in its place is not written through.
  if (isReplacing) await rm(path, { force: true });
  await writeFile(path, `${JSON.stringify(settings, null, 2)}\n`, { flag: 'wx' });
  await new Consent(config.dataDir, root).remember(settings);
  const advice = `Wrote ${path}. Commit it to share it. Next: muster run "GOAL"`;
  printResult(options.json, { path, settings, trial, written: true }, advice);
  if (env || setupEnv) note('It holds no secrets, so give "muster run" the same files of variables.');
}

async function findRoot(repo: string): Promise<string> {
  if (repo === '') throw new UsageError('--repo: must not be blank');
  const root = await checkoutOf(resolve(repo));
  if (root !== null) return root;
  throw new UsageError(`${resolve(repo)} is not in a git checkout. Go to your project, or run "git init" and commit.`);
}

async function proposeSettings(root: string, flags: SettingsFile, isTried: boolean): Promise<SettingsFile> {
  const [{ Project, UnusableFile }, { propose, NO_PROPOSAL }] = await Promise.all([
    import('../init/project.ts'),
    import('../init/propose.ts'),
  ]);
  const project = await Project.atHead(userGit(process.env, root));
  const proposal = await propose(project).catch((error: unknown) => {
    if (!(error instanceof UnusableFile && flags.setup && flags.verify)) throw error;
    warn(`Warning: no hosts are proposed, since ${error.message}`);
    return NO_PROPOSAL;
  });
  const { setup = proposal.setup, verify = proposal.verify } = flags;
  if (verify === null) throw new Error(adviceOnNoTests(project, proposal));
  const allowedHosts = [...new Set([...proposal.allowedHosts, ...(flags.allowedHosts ?? [])])];
  const settings: SettingsFile = {
    ...(setup !== null && { setup }),
    verify,
    ...flags,
    ...(allowedHosts.length > 0 && { allowedHosts }),
    // An untried suite may be red, for a team to mend.
    ...(isTried && { onRedBase: 'stop' }),
  };
  const { tools, silent } = proposal;
  note(`${tools.length > 0 ? `For this ${tools.join(' and ')} project` : 'As given'}:\n${describeSettings(settings)}`);
  if (silent.length > 0)
    note(`No registry is known for ${silent.join(' and ')}. Agents can add packages only with --allow-host.`);
  return settings;
}

async function runTrial(
  config: Config,
  settings: CreateTeam & { repo: string },
): Promise<Pick<Check, 'outcome' | 'reason'>> {
  if (await hasUncommittedChanges(settings.repo))
    warn('Warning: the trial is on HEAD, and will not see your uncommitted changes.');
  const interrupted = interruption();
  const daemon = await DaemonClient.open(config, 'checks');
  try {
    const isSandboxed = await checkWorkers(daemon, config, NO_SANDBOX);
    const repo = (await givenRemoteOf(daemon, settings.repo)) ?? settings.repo;
    note(`Trying them on a fresh copy of HEAD${isSandboxed ? ', in the sandbox' : ''}…`);
    const startedAt = Date.now();
    const check = await tryChecks(daemon, { ...settings, repo }, interrupted);
    await showResult(config, check, Date.now() - startedAt);
    return { outcome: check.outcome, reason: check.reason };
  } catch (error) {
    throw interrupted.aborted ? new Error(`Interrupted by ${interrupted.reason}. Nothing was written.`) : error;
  } finally {
    await daemon.close();
  }
}

const indented = (lines: string[]): string => lines.map((line) => `    ${printable(line)}`).join('\n');

async function showResult({ dataDir }: Config, check: Check, ms: number): Promise<void> {
  if (check.outcome === 'passed') {
    const end = check.output.trimEnd().split('\n').slice(-SHOWN_LINES.passed);
    if (check.output.trim() !== '') note(styled('dim', indented(end)));
    return note(styled('green', `Passed, in ${duration(ms)}.`));
  }
  // The team is gone, and with it the way to ask for the output.
  const log = join(dataDir, 'init.log');
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  await writeFile(log, check.output, { mode: 0o600 });
  note(indented([`$ ${check.command}`, ...check.failures.split('\n').slice(0, SHOWN_LINES.failed)]));
  note(styled('red', `The trial did not pass: ${printable(check.reason)}`));
  note(`The whole output is in ${log}.\n${adviceOnFailure(check)}`);
}
