import { describeError } from '../../schema/basics/errors.ts';
import { shellQuote } from '../../schema/basics/shell-quote.ts';
import { withoutCredentials } from '../../schema/basics/text.ts';
import type { GitIdentity } from '../../schema/teams/files.ts';
import { NO_TIMEOUT_MS, withTimeout } from '../async/timeout.ts';
import {
  type Environment,
  type ProgramOptions,
  type ProgramResult,
  type RunProgram,
  runProgram,
} from '../process/program.ts';

export class GitError extends Error {
  override readonly name = 'GitError';

  constructor(args: string[], { stderr, exitCode }: ProgramResult) {
    const said = stderr
      .trim()
      .replace(/^(fatal|error): /gm, '')
      .replace(/(?<!\s)\s*\n\s*/g, ' ');
    super(withoutCredentials(`git ${args[0]}: ${said || `exit code ${exitCode}`}`));
  }
}

export const MUSTER_IDENTITY: GitIdentity = { name: 'Muster', email: 'muster@localhost' };

/** No hook, monitor or upkeep of any repository runs because Muster called git. */
const QUIET_GIT = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'gc.auto=0', 'maintenance.auto=false'].flatMap(
  (setting) => ['-c', setting],
);

/** Git's own matching of a pattern in `.gitignore` or `.gitattributes` can backtrack for years. */
const LOCAL_TIMEOUT_MS = 600_000;
/** These match no pattern, and take as long as the repository is large. */
const MOVES_OBJECTS = new Set(['fetch', 'push', 'repack', 'prune', 'index-pack', 'pack-objects', 'unpack-objects']);

interface GitOptions extends Partial<Omit<ProgramOptions, 'stdin'>> {
  /** A list is sent as lines. */
  stdin?: ProgramOptions['stdin'] | string[];
  /** Past it, `TimedOut` is thrown. */
  timeoutMs?: number;
}

/** Git, bound to an environment that says which repository it works on. */
export class Git {
  readonly env: Environment;
  readonly #cwd: string;
  readonly #run: RunProgram;

  constructor(env: Environment, cwd = '/', run = runProgram) {
    this.env = env;
    this.#cwd = cwd;
    this.#run = run;
  }

  /** Sees none of the user's or the system's configuration. */
  static isolated(env: Environment, cwd?: string, run?: RunProgram): Git {
    const blind = {
      PATH: process.env.PATH,
      LC_ALL: 'C',
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_TERMINAL_PROMPT: '0',
    };
    return new Git({ ...blind, ...identityEnv(MUSTER_IDENTITY), ...env }, cwd, run);
  }

  /** For commands whose exit code is an answer. */
  attempt(args: string[], { stdin, timeoutMs, ...options }: GitOptions = {}): Promise<ProgramResult> {
    const [command = ''] = args;
    const ms = timeoutMs ?? (MOVES_OBJECTS.has(command) ? NO_TIMEOUT_MS : LOCAL_TIMEOUT_MS);
    return withTimeout({ ms, message: `git ${command} took more than ${ms} ms.`, signal: options.signal }, (signal) =>
      this.#run('git', [...QUIET_GIT, ...args], {
        cwd: this.#cwd,
        ...options,
        signal,
        stdin: Array.isArray(stdin) ? stdin.map((line) => `${line}\n`).join('') : stdin,
        env: { ...this.env, ...options.env },
      }),
    );
  }

  /** Several commands in one run, since the sandbox takes far longer to start than git. They share their `stderr`. */
  async attemptEach<const Commands extends string[][]>(
    ...commands: Commands
  ): Promise<{ [Index in keyof Commands]: ProgramResult }> {
    // Neither a path nor an object's name begins with a slash.
    const lines = commands.map(
      (args) => `git ${[...QUIET_GIT, ...args].map(shellQuote).join(' ')}; printf '\\0/%s:' $?`,
    );
    const limit = { ms: LOCAL_TIMEOUT_MS, message: `git took more than ${LOCAL_TIMEOUT_MS} ms.` };
    const all = await withTimeout(limit, (signal) =>
      this.#run('/bin/sh', ['-c', lines.join('\n')], { cwd: this.#cwd, env: this.env, signal }),
    );
    const parts = all.stdout.toString('latin1').split(/\0\/(\d+):/);
    if (parts.length <= 2 * commands.length) throw new GitError(commands[0] ?? [], all);
    return commands.map((_, index) => ({
      ...all,
      stdout: Buffer.from(parts[2 * index] ?? '', 'latin1'),
      exitCode: Number(parts[2 * index + 1]),
    })) as { [Index in keyof Commands]: ProgramResult };
  }

  async bytes(args: string[], options?: GitOptions): Promise<Buffer> {
    const result = await this.attempt(args, options);
    if (result.exitCode !== 0) throw new GitError(args, result);
    return result.stdout;
  }

  async run(args: string[], options?: GitOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().trimEnd();
  }

  /** The output, or null when git says no. */
  async ask(args: string[], options?: GitOptions): Promise<string | null> {
    const { exitCode, stdout } = await this.attempt(args, options);
    return exitCode === 0 ? stdout.toString().trimEnd() : null;
  }

  async lines(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.run(args, options)).split('\n').filter(Boolean);
  }

  /** What `git grep` prints. Finding nothing is no failure. */
  async grep(args: string[], options?: GitOptions): Promise<string> {
    const result = await this.attempt(['grep', ...args], options);
    if (result.exitCode !== 0 && result.exitCode !== 1) throw new GitError(['grep'], result);
    return result.stdout.toString();
  }

  /** For commands that were given `-z`. */
  async list(args: string[], options?: GitOptions): Promise<string[]> {
    return nulSeparated(await this.bytes(args, options));
  }

  /** A partial clone does not ask its remote. */
  async hasCommit(id: string): Promise<boolean> {
    return (await this.ask(['cat-file', '-e', `${id}^{commit}`], { env: { GIT_NO_LAZY_FETCH: '1' } })) !== null;
  }

  commitTree(tree: string, parents: string[], message: string, identity = MUSTER_IDENTITY): Promise<string> {
    const args = ['commit-tree', tree, ...[...new Set(parents)].flatMap((parent) => ['-p', parent])];
    return this.run(args, { stdin: `${message}\n`, env: identityEnv(identity) });
  }
}

export const nulSeparated = (output: Buffer): string[] => output.toString().split('\0').slice(0, -1);

function identityEnv({ name, email }: GitIdentity): Environment {
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

/** Merging without a worktree came with git 2.38. */
export async function assertGitVersion(): Promise<void> {
  const version = await Git.isolated({})
    .run(['version'])
    .catch((error: unknown) => {
      throw new Error(`Muster needs git on PATH: ${describeError(error)}`);
    });
  const [major = 0, minor = 0] = (version.match(/\d+/g) ?? []).map(Number);
  if (major * 100 + minor < 238) throw new Error(`Muster needs git 2.38 or newer, and found ${version}.`);
}

export type GitSetting = [key: string, value: string];

/** The settings that an environment holds. */
export const settingsIn = (env: Environment): GitSetting[] =>
  Array.from({ length: Number(env.GIT_CONFIG_COUNT ?? 0) }, (_, index) => [
    env[`GIT_CONFIG_KEY_${index}`] ?? '',
    env[`GIT_CONFIG_VALUE_${index}`] ?? '',
  ]);

/**
 * Settings as environment variables, which unlike `-c` do not show in the list of processes. They follow any that
 * `inherited` holds.
 */
export function configEnv(entries: GitSetting[], inherited: Environment = {}): Environment {
  const first = Number(inherited.GIT_CONFIG_COUNT ?? 0);
  const pairs = entries.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return { GIT_CONFIG_COUNT: String(first + entries.length), ...Object.fromEntries(pairs) };
}
