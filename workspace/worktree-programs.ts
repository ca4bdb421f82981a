import { join } from 'node:path';
import { EVERY_HOST } from '../schema/allowed-host.ts';
import { type CommandEnd, type CommandOptions, succeeded } from './command.ts';
import type { OutputCapture } from './output.ts';
import { type Environment, type RunProgram, runCommand, runProgram } from './program.ts';
import { Cell } from './sandbox/cell.ts';
import type { View } from './sandbox/mounts.ts';
import type { Sandbox } from './sandbox/sandbox.ts';

/** What the sandbox, where there is one, lets a command do. */
export interface Rights {
  readOnly: boolean;
  allowedHosts: string[];
}

export interface ShellOptions {
  env: Record<string, string>;
  timeoutMs: number;
  signal: AbortSignal;
  output: OutputCapture;
  rights: Rights;
  /** It runs in the background. */
  isLasting?: boolean;
}

export type RunOptions = Omit<ShellOptions, 'output'> & Pick<CommandOptions, 'onOutput' | 'dialogue' | 'limits'>;

const UNATTENDED = {
  TERM: 'dumb',
  NO_COLOR: '1',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
};

export function commandEnvironment(home: string, env: Record<string, string>): Environment {
  return { PATH: process.env.PATH, LANG: 'C.UTF-8', HOME: home, ...UNATTENDED, ...env };
}

/** A filter of the agent's, or a pipe named `.gitignore`, could hold git for ever. */
const GIT_TIMEOUT_MS = 600_000;

const NETWORK_TROUBLE =
  /resolve host|name resolution|EAI_AGAIN|ENOTFOUND|ENETUNREACH|Network is unreachable|ECONNREFUSED|Connection refused|allowedHosts|tunnel failed/i;

/** Starts every program that touches a worktree's files, each with no more in view than it needs. */
export class WorktreePrograms {
  /** For Muster's own view of the files, and for the agent's repository, whose settings the agent controls. */
  readonly runTracker: RunProgram;
  readonly runAgentGit: RunProgram;

  readonly #dir: string;
  readonly #hubObjects: string;
  readonly #sandbox: Sandbox | null;
  readonly #cell: Cell | null;

  constructor(dir: string, hubObjects: string, sandbox: Sandbox | null) {
    this.#dir = dir;
    this.#hubObjects = hubObjects;
    this.#sandbox = sandbox;
    this.#cell = sandbox && new Cell(sandbox);
    this.runTracker = this.#gitRunner(this.#view(['repo.git'], ['files', 'tracker.git']));
    this.runAgentGit = this.#gitRunner(this.#view([], ['files', 'repo.git']));
  }

  /** Only whole top folders: anything below one, the agent could replace with a link before it is mounted. */
  #view(readable: string[], writable: string[]): View {
    const paths = (folders: string[]): string[] => folders.map((folder) => join(this.#dir, folder));
    return { readable: [this.#hubObjects, ...paths(readable)], writable: paths(writable) };
  }

  #gitRunner(view: View): RunProgram {
    const run = this.#sandbox?.runner(view) ?? runProgram;
    return async (program, args, options) => {
      const overdue = new AbortController();
      const reason = (): Error => new Error(`git took more than ${GIT_TIMEOUT_MS} ms on the files of the worktree.`);
      const timer = setTimeout(() => overdue.abort(reason()), GIT_TIMEOUT_MS);
      const signal = options.signal ? AbortSignal.any([options.signal, overdue.signal]) : overdue.signal;
      return run(program, args, { ...options, signal }).finally(() => clearTimeout(timer));
    };
  }

  /** Runs a program, given by its absolute path, that only reads the files and the saved output. */
  readonly runReader: RunProgram = (program, args, options) => {
    const { readable } = this.#view(['files', 'repo.git', 'output'], []);
    const run = this.#sandbox?.runner({ readable: [...readable, program], writable: [] }) ?? runProgram;
    return run(program, args, options);
  };

  /** Runs a command among the files, with the team's variables and none of the daemon's but PATH. */
  run(command: string, { env, rights, isLasting = false, ...rest }: RunOptions): Promise<CommandEnd> {
    const options = { ...rest, cwd: join(this.#dir, 'files'), env: commandEnvironment(join(this.#dir, 'home'), env) };
    if (!this.#cell) return runCommand(command, options);
    const { readOnly, allowedHosts } = rights;
    const work = ['files', 'repo.git'];
    const view = readOnly ? this.#view(['output', ...work], ['home']) : this.#view(['output'], ['home', ...work]);
    const tmp = join(this.#dir, 'tmp');
    return this.#cell.run(command, { ...options, view: { ...view, tmp }, allowedHosts, isLasting });
  }

  /** Runs a command whose output a model or a person will read. */
  async shell(command: string, { output, ...options }: ShellOptions): Promise<CommandEnd> {
    try {
      const end = await this.run(command, { ...options, onOutput: (text) => output.add(text) });
      const { allowedHosts } = options.rights;
      if (this.#cell && !succeeded(end) && !allowedHosts.includes(EVERY_HOST) && NETWORK_TROUBLE.test(output.text()))
        output.add(`\n[The sandbox reaches only the team's allowedHosts: ${allowedHosts.join(', ') || 'none'}.]`);
      return end;
    } finally {
      output.close();
    }
  }
}
