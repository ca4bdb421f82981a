// Each of the other vendors' agents is started as a worker would start it. None is sent a prompt, so this costs nothing.

import { mkdir, mkdtemp, realpath, rm } from 'node:fs/promises';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Worker } from '../../schema/api/worker.ts';
import { AgentProcess } from '../../workers/acp/agent-process.ts';
import { PRESETS } from '../../workers/acp/presets.ts';
import { type AcpProgram, isInstalled, keysOf, writeAgentSettings } from '../../workers/acp/program.ts';
import { openSession, type Session } from '../../workers/acp/session.ts';
import { ToolEndpoint } from '../../workers/acp/tool-endpoint.ts';
import { Trouble } from '../../workers/acp/trouble.ts';
import { readUserSettings } from '../../workspace/environment/read.ts';
import { type UserSettings, writeHomeFiles } from '../../workspace/environment/settings.ts';
import { maskSecrets } from '../../workspace/process/output.ts';
import { NO_SANDBOX, type Sandbox } from '../../workspace/sandbox/sandbox.ts';
import { foldersIn } from '../../workspace/worktree/folders.ts';
import { WorktreePrograms } from '../../workspace/worktree/programs.ts';
import type { InstalledAgent } from '../config/acp-agents.ts';
import type { Config } from '../config/config.ts';
import { createLogger } from '../daemon/logger.ts';
import { chooseSandbox, pathsToShow } from '../daemon/sandbox.ts';
import { type Finding, ok, problem, skipped, warning } from './check.ts';

const SEE_MANUAL = 'See docs/acp.md.';

/** What stands in for a worker. */
interface Host {
  dir: string;
  sandbox: Sandbox;
  userSettings: UserSettings;
  tools: ToolEndpoint;
}

export interface AcpFindings {
  findings: Finding[];
  /** The types that started. */
  working: string[];
}

export async function checkAcpAgents(config: Config, workers: Worker[]): Promise<AcpFindings> {
  const { acpPrograms: programs } = config;
  const absent = PRESETS.filter((preset) => !programs.some(({ quirks }) => quirks === preset)).map((preset) =>
    skipped(`acp:${preset.name} is not installed. If you want it: ${installing(preset.package)}`),
  );
  const tried =
    programs.length === 0
      ? []
      : await withHost(config, (host) =>
          Promise.all(
            programs.map(async (program) => ({ program, ...(await examineAgent(program, host, config, workers)) })),
          ),
        );
  return {
    findings: [...tried.flatMap(({ findings }) => findings), ...absent],
    working: tried.filter(({ works }) => works).map(({ program }) => program.type),
  };
}

const installing = (adapter?: string): string => `npm install --global ${adapter}`;

async function withHost<T>(config: Config, work: (host: Host) => Promise<T>): Promise<T> {
  const log = createLogger('silent');
  const dir = await realpath(await mkdtemp(join(tmpdir(), 'muster-doctor-')));
  const userSettings = await readUserSettings(config.env, (message) => log.warn(message));
  const tools = new ToolEndpoint(log);
  try {
    // A missing sandbox is another check's to report.
    const sandboxMode = config.sandboxMode === 'off' ? 'off' : 'auto';
    const sandbox = await chooseSandbox(
      { ...config, sandboxMode, dataDir: dir },
      pathsToShow(config, userSettings),
      log,
    );
    return await work({ dir, sandbox, userSettings, tools });
  } finally {
    userSettings.close();
    await tools.close();
    await rm(dir, { recursive: true, force: true });
  }
}

async function examineAgent(
  program: InstalledAgent,
  host: Host,
  config: Config,
  workers: Worker[],
): Promise<{ findings: Finding[]; works: boolean }> {
  const { type, command, unset, quirks } = program;
  const unusable = (finding: Finding): { findings: Finding[]; works: false } => ({ findings: [finding], works: false });
  // An adapter that is only on the PATH may be there for another program.
  const broken = program.hasEntry ? problem : warning;
  const lacking = (detail: string, remedy: string, workersMayHaveIt: boolean): Finding =>
    workersMayHaveIt
      ? skipped(`${detail} The running workers have their own: run "muster doctor" as they are run.`)
      : broken(detail, remedy);

  if (unset.length > 0) {
    const detail = `${type} needs variables that this shell lacks: ${unset.join(', ')}.`;
    return unusable(lacking(detail, 'Set them, or change its entry in MUSTER_ACP_AGENTS.', workers.length > 0));
  }
  if (!isInstalled(command, { ...config.env, ...program.env })) {
    const remedy = quirks.package
      ? `Run: ${installing(quirks.package)}`
      : 'Install it, or correct its entry: command is one program, and its arguments go in args.';
    const isElsewhere = workers.some(({ host }) => host !== hostname());
    return unusable(lacking(`${type} needs the program ${command}, which is not here.`, remedy, isElsewhere));
  }
  const giveKey = quirks.keyVariables
    ? `Set ${quirks.keyVariables.join(' or ')}.`
    : 'Give it a key, in the env of its entry.';
  if (quirks.keyVariables && Object.keys(keysOf(program)).length === 0)
    return unusable(lacking(`${type} has no key in this shell.`, giveKey, workers.length > 0));
  if (config.sandboxMode === 'required' && host.sandbox === NO_SANDBOX)
    return unusable(skipped(`${type} is not started without the sandbox.`));

  const session = await openOnce(program, host);
  if (session instanceof Trouble) {
    const detail = maskSecrets(`${type} does not start. ${session.message}`, keysOf(program));
    const forLogin = `${giveKey} It has a home folder of its own, and so none of your logins.`;
    return unusable(broken(detail, session.cause === 'login' ? forLogin : `Check its entry. ${SEE_MANUAL}`));
  }
  const where = host.sandbox.confines ? 'in the sandbox' : 'with no sandbox';
  const started = ok(
    `${type} (${session.title ?? command}) starts ${where}. It was sent no prompt, so its key is untried.`,
  );
  return { findings: [started, ...shortcomingsOf(program, session)], works: true };
}

async function openOnce(program: AcpProgram, { dir, sandbox, userSettings, tools }: Host): Promise<Session | Trouble> {
  const folders = foldersIn(await mkdtemp(join(dir, 'agent-')));
  for (const name of ['files', 'home', 'tmp', 'output', 'repo'] as const)
    await mkdir(folders[name], { recursive: true });
  await writeHomeFiles(userSettings, folders.home);
  await writeAgentSettings(program, folders.home);
  const programs = new WorktreePrograms(folders, [], sandbox, userSettings);
  const address = await tools.admit({ tools: [], call: async () => ({ text: 'There is no team.', isError: true }) });
  const rights = { readOnly: false, allowedHosts: [...program.allowedHosts, address.host] };
  const agent = await AgentProcess.start(program, (command, options) =>
    programs.run(command, { ...options, env: program.env, rights }),
  );
  try {
    const { signal } = new AbortController();
    return await openSession(
      { agent, program, signal },
      { cwd: programs.commandRoot, tools: address, resume: null, model: null },
    );
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    return new Trouble(error.cause, error.message + agent.refusalNote);
  } finally {
    await agent.kill();
  }
}

const versionIn = (text?: string | null): string | undefined => /[ @](\d+(?:\.\d+)+)\S*$/.exec(text ?? '')?.[1];

function shortcomingsOf({ type, quirks }: AcpProgram, { title, hasTools, canResume, warnings }: Session): Finding[] {
  const [installed, tested] = [versionIn(title), versionIn(quirks.package)];
  const isOlder = installed && tested && installed.localeCompare(tested, 'en', { numeric: true }) < 0;
  const findings = warnings.map((message) =>
    warning(`${type}: ${message}`, `Until then, rules may not hold for it. ${SEE_MANUAL}`),
  );
  if (isOlder)
    findings.push(
      warning(`${type} is at ${installed}, and Muster is tested with ${tested}.`, `Run: ${installing(quirks.package)}`),
    );
  if (!hasTools)
    findings.push(
      warning(
        `${type} takes no MCP server over HTTP, so it cannot delegate, send mail or claim tasks.`,
        'Use it for work that it can do alone.',
      ),
    );
  if (!canResume)
    findings.push(
      warning(
        `${type} cannot resume a conversation, so after each wait or crash it gets a recap.`,
        'A later version of it may be able to.',
      ),
    );
  return findings;
}
