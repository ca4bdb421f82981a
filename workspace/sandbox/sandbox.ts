import type { CommandEnd, CommandOptions } from '../process/command.ts';
import { copyContents } from '../process/copy.ts';
import { type RunProgram, runCommand, runProgram } from '../process/program.ts';
import { endingStrays } from '../process/strays.ts';

/** What one process sees beyond the system and the toolchains. Each path is the same inside as outside. */
export interface View {
  readable: string[];
  writable: string[];
  /** The folder that it sees as /tmp. Without one, /tmp is empty and ends with the process. */
  tmp?: string;
  /** Its user's home folder. */
  home?: string;
  /** What it sees inside `folder`, it sees under `path` too. `folder` has a link, by the same name, to each of `linked`. */
  alias?: { folder: string; path: string; linked: string[] };
}

export interface SandboxedOptions extends Omit<CommandOptions, 'wrapper'> {
  view: View;
  allowedHosts: string[];
  /** It also reaches every public address, through the proxy. */
  reachesPublic?: boolean;
  /** Later commands will run beside it, and may want to reach a server that it starts. */
  isLasting?: boolean;
  /** It starts programs in process groups of their own, which must end with it all the same. */
  hasStrays?: boolean;
  /** Hears of each `host:port` that is refused, to this command or to one beside it. */
  onRefused?(to: string): void;
}

export type RunSandboxed = (command: string, options: SandboxedOptions) => Promise<CommandEnd>;

export interface Layers {
  folder: string;
  /** It must stay as it is until the underlay is closed. */
  lower: string;
  /** An empty folder on the same file system. */
  scratch: string;
}

/** A folder that has been given the contents of another. Nothing that is done to it reaches that other. */
export interface Underlay {
  /** Its processes see those contents. */
  sandbox: Sandbox;
  /** The path by which this process finds one in the folder. */
  reach(path: string): string;
  close(): void;
}

/** The way that works everywhere. */
export async function underlayByCopy(sandbox: Sandbox, { folder, lower }: Layers): Promise<Underlay> {
  await copyContents(lower, folder);
  return { sandbox, reach: (path) => path, close: () => undefined };
}

/** Starts every process that touches an agent's files. */
export interface Sandbox {
  /** Whether it holds processes to their view and their allowed hosts. Only then does a view's `alias` exist. */
  readonly confines: boolean;
  /** For Muster's own helpers, such as git and ripgrep. They get no network. */
  programRunner(view: View): RunProgram;
  /** For one worktree's commands. Those that overlap share a localhost. */
  commandRunner(): RunSandboxed;
  underlay(layers: Layers): Promise<Underlay>;
}

/** Every process sees and reaches all that Muster's user does. */
export const NO_SANDBOX: Sandbox = {
  confines: false,
  programRunner: () => runProgram,
  commandRunner:
    () =>
    (command, { view, allowedHosts, reachesPublic, isLasting, hasStrays, onRefused, ...options }) =>
      hasStrays ? endingStrays(command, (marked) => runCommand(marked, options)) : runCommand(command, options),
  underlay: (layers) => underlayByCopy(NO_SANDBOX, layers),
};
