import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { release } from 'node:os';
import { delimiter, join } from 'node:path';
import { describeError } from '../../schema/basics/errors.ts';
import { type ChooseProxy, proxyChooser } from '../network/machine-proxy.ts';
import { COMMAND_LIMITS, describeEnd, succeeded } from '../process/command.ts';
import type { Enclosure } from '../process/command-start.ts';
import { type RunProgram, runProgram } from '../process/program.ts';
import { Cell } from './cell.ts';
import { Machine, type View } from './mounts.ts';
import { PrivateNetwork } from './network.ts';
import { NOBODY } from './passwd.ts';
import { foldersOn, ifReachable, type Surroundings } from './toolchains.ts';

/** There is no sandbox on this machine. The message says why, and how to get one. */
export class NoSandbox extends Error {}

interface Programs {
  bwrap: string;
  nsenter: string;
  searchPath: string;
  /** Goes before either program. */
  prefix: string[];
}

const ISOLATION = ['--unshare-all', '--unshare-user', '--cap-drop', 'ALL', '--die-with-parent', '--new-session'];

/**
 * Root stays the owner of the kernel's settings in /proc, capabilities or not. And programs that take themselves
 * for root, such as tar, fail when they may not give files away, so inside it goes by the name of nobody.
 */
const AS_ROOT = ['--remount-ro', '/proc', '--uid', `${NOBODY}`, '--gid', `${NOBODY}`];

const PROBE_TIMEOUT_MS = 60_000;

/** Bubblewrap, known to work on this machine. */
export class Sandbox {
  readonly #programs: Programs;
  readonly #machine: Machine;
  readonly #hardening: string[];
  readonly #chooseProxy: ChooseProxy;

  private constructor(programs: Programs, machine: Machine, chooseProxy: ChooseProxy, hardening: string[]) {
    this.#chooseProxy = chooseProxy;
    this.#programs = programs;
    this.#machine = machine;
    this.#hardening = hardening;
  }

  /** Proves the sandbox by running a command in it, or throws `NoSandbox`. `dataDir` must exist. */
  static async detect(surroundings: Omit<Surroundings, 'system'>, chooseProxy = proxyChooser({})): Promise<Sandbox> {
    if (process.platform !== 'linux')
      throw new NoSandbox('It needs Linux. Run Muster in a Linux virtual machine or container.');
    const folders = foldersOn(surroundings.searchPath);
    const locate = (name: string, source: string): string => {
      const path = folders.map((folder) => join(folder, name)).find((candidate) => existsSync(candidate));
      if (path === undefined)
        throw new NoSandbox(`${name} is not on PATH. Install ${source}, for example with "apt install ${source}".`);
      return path;
    };
    const programs = {
      bwrap: locate('bwrap', 'bubblewrap'),
      nsenter: locate('nsenter', 'util-linux'),
      searchPath: folders.join(delimiter),
      prefix: closing(inheritedDescriptors(), locate('bash', 'bash')),
    };
    try {
      const { stdout: usage } = await runProgram(programs.bwrap, ['--help'], { env: {} });
      const sandbox = new Sandbox(programs, new Machine(surroundings), chooseProxy, [
        ...(usage.includes('--disable-userns') ? ['--disable-userns'] : []),
        ...(process.getuid?.() === 0 ? AS_ROOT : []),
      ]);
      await sandbox.#probe(surroundings.dataDir);
      return sandbox;
    } catch (error) {
      throw new NoSandbox(
        `Bubblewrap does not work here (${describeError(error)}). It needs user namespaces: docs/sandbox.md says how to allow them in Docker and on Ubuntu.`,
      );
    }
  }

  async #probe(dataDir: string): Promise<void> {
    let output = '';
    const end = await new Cell(this).run('git --version', {
      view: { readable: [dataDir], writable: [] },
      allowedHosts: [],
      isLasting: true,
      cwd: dataDir,
      env: { PATH: this.#programs.searchPath },
      timeoutMs: PROBE_TIMEOUT_MS,
      signal: new AbortController().signal,
      onOutput: (text) => {
        output += text;
      },
    });
    if (!succeeded(end)) throw new Error(output.trim() || describeEnd(end));
  }

  #options(view: View, cwd: string): string[] {
    return [...ISOLATION, ...this.#machine.options(view), ...this.#hardening, '--chdir', cwd];
  }

  /** Runs Muster's own helpers, such as git and ripgrep, with no network and only `view` to see. */
  runner(view: View): RunProgram {
    const { bwrap, prefix } = this.#programs;
    return async (program, args, { cwd = '/', ...options }) => {
      const [first = bwrap, ...rest] = [...prefix, bwrap, ...this.#options(view, cwd), '--', program, ...args];
      const result = await runProgram(first, rest, { ...options, cwd: '/' });
      // Its exit code would pass for the program's own "no".
      if (result.exitCode === 1 && result.stderr.startsWith('bwrap: ')) throw new Error(result.stderr.trim());
      return result;
    };
  }

  openNetwork(allowedHosts: string[]): Promise<PrivateNetwork> {
    return PrivateNetwork.open(this.#programs.bwrap, allowedHosts, this.#chooseProxy);
  }

  /** What `runCommand` needs in order to run a command inside. */
  enclosure(view: View, cwd: string, network: PrivateNetwork | 'machine' | 'none'): Enclosure {
    const { bwrap, nsenter, searchPath, prefix } = this.#programs;
    const joined = typeof network === 'string' ? null : network;
    return {
      bubblewrap: [...prefix, ...(joined ? [nsenter, ...joined.nsenterOptions] : []), bwrap],
      options: [...this.#options(view, cwd), ...(network === 'none' ? [] : ['--share-net'])],
      searchPath,
      env: joined?.env ?? {},
      hostsFile: joined?.hostsFile ?? null,
      threads: countsThreadsPerNamespace() ? COMMAND_LIMITS.threads : null,
    };
  }
}

/** What Muster's own parent left open, and every child would get in turn. Node's own descriptors close on exec. */
function inheritedDescriptors(): string[] {
  const closesOnExec = 0o2000000;
  return readdirSync('/proc/self/fdinfo').filter((descriptor) => {
    const info = ifReachable(() => readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8')) ?? '';
    const [, flags] = /^flags:\s*(\d+)/m.exec(info) ?? [];
    return Number(descriptor) > 2 && flags !== undefined && !(Number.parseInt(flags, 8) & closesOnExec);
  });
}

function closing(descriptors: string[], bash: string): string[] {
  if (descriptors.length === 0) return [];
  return [bash, '--norc', '-c', `exec "$@" ${descriptors.map((descriptor) => `${descriptor}>&-`).join(' ')}`, 'bash'];
}

/** Before Linux 5.14, a limit on threads would count all of the user's, in the sandbox or not. */
function countsThreadsPerNamespace(): boolean {
  const [major = 0, minor = 0] = release().split(/\D/).map(Number);
  return major * 100 + minor >= 514;
}
