import { mkdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { withTimeout } from '../async/timeout.ts';
import {
  type Confinement,
  commandEnvironment,
  confinementOf,
  hasOwnNetwork,
} from '../environment/command-environment.ts';
import type { UserSettings } from '../environment/settings.ts';
import { type CommandEnd, type CommandOptions, succeeded } from '../process/command.ts';
import type { OutputCapture } from '../process/output.ts';
import type { RunProgram } from '../process/program.ts';
import { networkNote, unresolvedHosts } from '../sandbox/network-note.ts';
import { renameNote } from '../sandbox/rename-note.ts';
import type { RunSandboxed, Sandbox, SandboxedOptions, Underlay, View } from '../sandbox/sandbox.ts';
import { COMMON_PATH, type WorktreeFolders } from './folders.ts';

type Folder = keyof WorktreeFolders;

/** What a sandbox that confines lets a command do. */
export interface Rights {
  readOnly: boolean;
  allowedHosts: string[];
  /** It also reaches public hosts, and the registries of the user's settings and package managers wherever they are. */
  reachesPublic?: boolean;
}

export interface ShellOptions extends Pick<CommandOptions, 'onStart'> {
  env: Record<string, string>;
  timeoutMs: number;
  signal: AbortSignal;
  output: OutputCapture;
  rights: Rights;
  /** It runs in the background. */
  isLasting?: boolean;
  /** Hears once of each host that the sandbox keeps from it, with the port if that is known. */
  onRefused?(to: string): void;
}

export type RunOptions = Omit<ShellOptions, 'output' | 'onRefused'> &
  Pick<CommandOptions, 'onOutput' | 'dialogue' | 'limits'> &
  Pick<SandboxedOptions, 'onRefused' | 'hasStrays'>;

/** A filter of the agent's, or a pipe named `.gitignore`, could hold git for ever. */
const GIT_TIMEOUT_MS = 600_000;
const MOST_REFUSALS = 100;

/** Starts every program that touches a worktree's files, each with no more in view than it needs. */
export class WorktreePrograms {
  /** For Muster's own view of the files, and for the agent's repository, whose settings the agent controls. */
  readonly runTracker: RunProgram;
  readonly runAgentGit: RunProgram;

  /** The files and the home folder, as commands see them. */
  readonly commandRoot: string;
  readonly commandHome: string;
  readonly #folders: WorktreeFolders;
  readonly #hubObjects: string[];
  readonly #userSettings: UserSettings;
  #sandbox: Sandbox;
  #runCommand: RunSandboxed;
  #hasUnderlay = false;

  constructor(folders: WorktreeFolders, hubObjects: string[], sandbox: Sandbox, userSettings: UserSettings) {
    this.#userSettings = userSettings;
    this.#folders = folders;
    this.#hubObjects = hubObjects;
    this.#sandbox = sandbox;
    this.#runCommand = sandbox.commandRunner();
    const shown = sandbox.confines ? COMMON_PATH : folders.shown;
    this.commandRoot = join(shown, basename(folders.files));
    this.commandHome = join(shown, basename(folders.home));
    this.runTracker = this.#gitRunner(this.#view(['repo'], ['files', 'tracker']));
    this.runAgentGit = this.#gitRunner(this.#view([], ['files', 'repo']));
  }

  /** Gives the files and the home folder the contents of `lower`. Nothing may be running. */
  async underlay(lower: string): Promise<Underlay> {
    const { shown: folder, scratch } = this.#folders;
    await mkdir(scratch);
    const underlay = await this.#sandbox.underlay({ folder, lower, scratch });
    this.#sandbox = underlay.sandbox;
    this.#runCommand = underlay.sandbox.commandRunner();
    this.#hasUnderlay = true;
    return underlay;
  }

  /** Only whole folders of these: anything below one, the agent could replace with a link before it is mounted. */
  #view(readable: Folder[], writable: Folder[]): View {
    const paths = (names: Folder[]): string[] => names.map((name) => this.#folders[name]);
    const alias = { folder: this.#folders.shown, path: COMMON_PATH, linked: [this.#folders.output] };
    return { readable: [...this.#hubObjects, ...paths(readable)], writable: paths(writable), alias };
  }

  #gitRunner(view: View): RunProgram {
    const limit = {
      ms: GIT_TIMEOUT_MS,
      message: `git took more than ${GIT_TIMEOUT_MS} ms on the files of the worktree.`,
    };
    return (program, args, options) =>
      withTimeout({ ...limit, signal: options.signal }, (signal) =>
        this.#sandbox.programRunner(view)(program, args, { ...options, signal }),
      );
  }

  /** Runs a program, given by its absolute path, that only reads the files and the saved output. */
  readonly runReader: RunProgram = (program, args, options) => {
    const { readable } = this.#view(['files', 'repo', 'output'], []);
    return this.#sandbox.programRunner({ readable: [...readable, program], writable: [] })(program, args, options);
  };

  /** Runs a command among the files, with the team's variables and the user's settings. */
  async run(command: string, { env: own, rights, ...options }: RunOptions): Promise<CommandEnd> {
    const { readOnly, reachesPublic } = rights;
    const confinement = this.#confinementOf(rights);
    const allowedHosts = [...rights.allowedHosts, ...(confinement === 'public' ? await this.#registryHosts() : [])];
    const home = this.commandHome;
    const env = commandEnvironment(this.#userSettings, confinement, home, own);
    const work: Folder[] = ['files', 'repo'];
    const folders = readOnly ? this.#view(['output', ...work], ['home']) : this.#view(['output'], ['home', ...work]);
    const view = { ...folders, home, tmp: this.#folders.tmp };
    return this.#runCommand(command, { ...options, cwd: this.commandRoot, env, view, allowedHosts, reachesPublic });
  }

  async #registryHosts(): Promise<string[]> {
    return [...this.#userSettings.registryHosts, ...(await this.#userSettings.registryHostsInUse())];
  }

  #confinementOf({ allowedHosts, reachesPublic }: Rights): Confinement {
    return confinementOf(this.#sandbox.confines, allowedHosts, reachesPublic);
  }

  /** Runs a command whose output a model or a person will read. */
  async shell(command: string, { output, ...options }: ShellOptions): Promise<CommandEnd> {
    try {
      const refused = new Set<string>();
      const onRefused = (to: string): void => {
        if (refused.has(to) || refused.size >= MOST_REFUSALS) return;
        refused.add(to);
        options.onRefused?.(to);
      };
      const end = await this.run(command, { ...options, onRefused, onOutput: (text) => output.add(text) });
      const { rights } = options;
      const text = output.text();
      const confinement = this.#confinementOf(rights);
      // With no host allowed there is no proxy, so only the command can tell what it wanted.
      if (confinement === 'offline') for (const host of unresolvedHosts(text)) onRefused(host);
      const notes = [
        hasOwnNetwork(confinement) &&
          networkNote({ ...rights, refused: [...refused], output: text, hasSucceeded: succeeded(end) }),
        this.#hasUnderlay && renameNote(text),
      ];
      for (const note of notes) if (note) output.add(`\n${note}`);
      return end;
    } finally {
      output.close();
    }
  }
}
