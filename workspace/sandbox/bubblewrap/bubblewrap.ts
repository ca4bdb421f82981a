import { describeError } from '../../../schema/basics/errors.ts';
import { EVERY_HOST } from '../../../schema/project/host-rule.ts';
import type { ChooseProxy } from '../../network/machine-proxy.ts';
import type { CommandOptions } from '../../process/command.ts';
import { FIRST_INPUT_FD, REPORT_FD } from '../../process/command-start.ts';
import { type RunProgram, runCommand, runProgram } from '../../process/program.ts';
import type { RunSandboxed, Sandbox, View } from '../sandbox.ts';
import { type Layers, type Underlay, underlayByCopy } from '../sandbox.ts';
import type { MachineMounts } from './mounts.ts';
import { Overlay } from './overlay.ts';
import { passwdWithHome } from './passwd.ts';
import { PrivateNetwork } from './private-network.ts';

/** What `detectBubblewrap` has found out about this machine. */
export interface Installation {
  bwrap: string;
  nsenter: string;
  /** The PATH of what runs outside. */
  searchPath: string;
  /** Goes before either program. */
  prefix: string[];
  /** The options that only some versions or users get. */
  hardening: string[];
  /** Goes before a command, inside. */
  threadLimit: string[];
  /** It is 0.11 or later, and the kernel and the data directory's file system allow it. */
  hasOverlays: boolean;
  mounts: MachineMounts;
  chooseProxy: ChooseProxy;
}

const ISOLATION = ['--unshare-all', '--unshare-user', '--cap-drop', 'ALL', '--die-with-parent', '--new-session'];

export class Bubblewrap implements Sandbox {
  readonly confines = true;
  readonly #installed: Installation;

  readonly #overlay: Overlay | undefined;

  constructor(installed: Installation, overlay?: Overlay) {
    this.#installed = installed;
    this.#overlay = overlay;
  }

  async underlay(layers: Layers): Promise<Underlay> {
    if (!this.#installed.hasOverlays) return underlayByCopy(this, layers);
    const overlay = await Overlay.mount(this.#installed.bwrap, layers);
    return {
      sandbox: new Bubblewrap(this.#installed, overlay),
      reach: (path) => overlay.reach(path),
      close: () => overlay.close(),
    };
  }

  /** The words that start bubblewrap, in the namespaces that it is to begin from. */
  #launch(within: { nsenterOptions: string[] } | undefined = this.#overlay): string[] {
    const { prefix, nsenter, bwrap } = this.#installed;
    return [...prefix, ...(within ? [nsenter, ...within.nsenterOptions] : []), bwrap];
  }

  programRunner(view: View): RunProgram {
    return async (program, args, { cwd = '/', ...options }) => {
      const [first = '', ...rest] = [...this.#launch(), ...this.#options(view, cwd), '--', program, ...args];
      const result = await runProgram(first, rest, { ...options, cwd: '/' });
      // Its exit code would pass for the program's own "no".
      if (result.exitCode === 1 && /^(bwrap|nsenter): /.test(result.stderr)) throw new Error(result.stderr.trim());
      return result;
    };
  }

  commandRunner(): RunSandboxed {
    const { chooseProxy } = this.#installed;
    // By allowed hosts, so that a change of the setting holds from the next command on.
    const networks = new Map<string, { opened: Promise<PrivateNetwork>; users: number }>();
    return async (
      command,
      { view, allowedHosts, reachesPublic = false, isLasting, hasStrays, onRefused, ...options },
    ) => {
      const reach = { allowedHosts, reachesPublic };
      const key = JSON.stringify(reach);
      const isOpen = allowedHosts.includes(EVERY_HOST);
      // Opening a network starts a Node process, which the usual command can do without.
      if (!isOpen && (isLasting || reachesPublic || allowedHosts.length > 0) && !networks.has(key))
        networks.set(key, { opened: PrivateNetwork.open(this.#launch(), reach, chooseProxy), users: 0 });
      const shared = networks.get(key);
      if (shared) shared.users += 1;
      let network: PrivateNetwork | undefined;
      try {
        let wrapped: CommandOptions;
        try {
          network = await shared?.opened;
          wrapped = this.#wrap(options, view, network, isOpen);
        } catch (error) {
          return { kind: 'unstarted', reason: describeError(error) };
        }
        if (onRefused) network?.refusalListeners.add(onRefused);
        return await runCommand(command, wrapped);
      } finally {
        if (onRefused) network?.refusalListeners.delete(onRefused);
        if (shared && --shared.users === 0) {
          networks.delete(key);
          network?.close();
        }
      }
    };
  }

  #options(view: View, cwd: string): string[] {
    const { mounts, hardening } = this.#installed;
    return [...ISOLATION, ...mounts.options(view), ...hardening, '--chdir', cwd];
  }

  /** Nothing outside runs with the command's variables or in its folder: BASH_ENV or PATH could name the agent's files. */
  #wrap(command: CommandOptions, view: View, network: PrivateNetwork | undefined, isOpen: boolean): CommandOptions {
    const { searchPath, threadLimit } = this.#installed;
    const files = Object.entries({
      '/etc/passwd': view.home && passwdWithHome(view.home),
      '/etc/hosts': network?.hostsFile,
    }).flatMap(([path, text]) => (text ? [{ path, text }] : []));
    const variables = Object.entries({ ...network?.env, ...command.env });
    const options = [
      ...this.#options(view, command.cwd),
      ...(network || isOpen ? ['--share-net'] : []),
      ...files.flatMap(({ path }, index) => ['--ro-bind-data', `${FIRST_INPUT_FD + 1 + index}`, path]),
      ...['--info-fd', `${REPORT_FD}`],
      ...variables.flatMap(([name, value]) => (value === undefined ? [] : ['--setenv', name, value])),
    ];
    if (options.some((option) => option.includes('\0')))
      throw new Error('A variable or a path contains a NUL character.');

    const wrapper = {
      argv: [...this.#launch(network), '--args', `${FIRST_INPUT_FD}`, '--', ...threadLimit],
      inputs: [options.map((option) => `${option}\0`).join(''), ...files.map(({ text }) => text)],
      groupPattern: /"child-pid": (\d+)\D/,
    };
    return { ...command, cwd: '/', env: { PATH: searchPath }, wrapper };
  }
}
