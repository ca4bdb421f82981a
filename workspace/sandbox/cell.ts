import { describeError } from '../../schema/basics/errors.ts';
import { EVERY_HOST } from '../../schema/project/allowed-host.ts';
import type { CommandEnd, CommandOptions } from '../process/command.ts';
import type { Enclosure } from '../process/command-start.ts';
import { runCommand } from '../process/program.ts';
import type { View } from './mounts.ts';
import type { PrivateNetwork } from './network.ts';
import type { Sandbox } from './sandbox.ts';

export interface CellOptions extends Omit<CommandOptions, 'enclosure'> {
  view: View;
  allowedHosts: string[];
  /** Later commands will run beside it, and may want to reach a server that it starts. */
  isLasting: boolean;
  /** Hears of each `host:port` that is refused, to this command or to one beside it. */
  onRefused?(to: string): void;
}

interface SharedNetwork {
  opened: Promise<PrivateNetwork>;
  users: number;
}

/** Runs one worktree's commands in the sandbox. Those that overlap share a network, and so a localhost. */
export class Cell {
  readonly #sandbox: Sandbox;
  /** By allowed hosts, so that a change of the setting holds from the next command on. */
  readonly #networks = new Map<string, SharedNetwork>();

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  async run(
    command: string,
    { view, allowedHosts, isLasting, onRefused, ...options }: CellOptions,
  ): Promise<CommandEnd> {
    const key = allowedHosts.join(' ');
    const isOpen = allowedHosts.includes(EVERY_HOST);
    // Opening a network starts a Node process, which the usual command can do without.
    const shared =
      !isOpen && (isLasting || key !== '' || this.#networks.has(key)) ? this.#join(key, allowedHosts) : null;
    let network: PrivateNetwork | undefined;
    try {
      let enclosure: Enclosure;
      try {
        network = await shared?.opened;
        if (onRefused) network?.refusalListeners.add(onRefused);
        enclosure = this.#sandbox.enclosure(view, options.cwd, network ?? (isOpen ? 'machine' : 'none'));
      } catch (error) {
        return { kind: 'unstarted', reason: describeError(error) };
      }
      return await runCommand(command, { ...options, enclosure });
    } finally {
      if (onRefused) network?.refusalListeners.delete(onRefused);
      if (shared && --shared.users === 0) {
        this.#networks.delete(key);
        network?.close();
      }
    }
  }

  #join(key: string, allowedHosts: string[]): SharedNetwork {
    const shared = this.#networks.get(key) ?? { opened: this.#sandbox.openNetwork(allowedHosts), users: 0 };
    shared.users += 1;
    this.#networks.set(key, shared);
    return shared;
  }
}
