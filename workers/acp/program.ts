import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, isAbsolute, join, resolve } from 'node:path';
import { Name } from '../../schema/basics/fields.ts';
import { expandVariables } from '../../schema/basics/variables.ts';
import type { AcpEntry } from '../../schema/project/acp-entry.ts';
import { ACP_PREFIX } from '../../schema/project/agent-types.ts';
import { withFileBeneath } from '../../workspace/paths/beneath.ts';
import type { Environment } from '../../workspace/process/spawn.ts';
import { PRESETS, type Preset, type Quirks } from './presets.ts';

/** Longer than any command that an agent waits for. */
const USUAL_SILENCE_MS = 1_800_000;

type Optional = 'mode' | 'sessionFiles' | 'pricedAs';

/** Another vendor's agent, as this machine starts it. */
export interface AcpProgram extends Required<Omit<AcpEntry, Optional>>, Pick<AcpEntry, Optional> {
  /** Its agent type. */
  type: string;
  quirks: Quirks;
  /** Variables that its entry asks for and this process lacks. Only a worker needs them. */
  unset: string[];
}

/** The entries, and the presets that have none and are on the PATH. Relative commands start from `folder`. */
export function programsOf(entries: Record<string, AcpEntry>, env: Environment, folder: string): AcpProgram[] {
  const named = Object.keys(entries).map((name) => name.toLowerCase());
  const twice = named.find((name, place) => named.indexOf(name) !== place);
  if (twice) throw new Error(`${twice}: is there twice, since names ignore case`);
  const installed = PRESETS.filter(({ name, command }) => !named.includes(name) && isInstalled(command, env));
  const all = [...installed.map(({ name }): [string, AcpEntry] => [name, {}]), ...Object.entries(entries)];
  return all.map(([name, entry]) => programOf(name, entry, env, folder));
}

export function isInstalled(command: string, { PATH = '' }: Environment): boolean {
  const folders = isAbsolute(command) ? [''] : PATH.split(delimiter).filter(isAbsolute);
  return folders.some((folder) => existsSync(join(folder, command)));
}

function programOf(name: string, entry: AcpEntry, daemonEnv: Environment, folder: string): AcpProgram {
  const { error } = Name.safeParse(name);
  if (error) throw new Error(`${name}: a name ${error.issues[0]?.message}`);
  const preset = presetOf(name, entry);
  const written = entry.command ?? preset?.command;
  if (written === undefined) throw new Error(`${name}.command: is required`);

  const unset = new Set<string>();
  const fill = (text: string): string => expandVariables(text, daemonEnv, unset);
  const program = fill(written.trim().replace(/^~(?=\/)/, () => daemonEnv.HOME || homedir()));
  const command = program.includes('/') ? resolve(folder, program) : program;
  const args = (entry.args ?? []).map(fill);
  const env = Object.fromEntries(Object.entries(entry.env ?? {}).map(([key, value]) => [key, fill(value)]));
  const usual = preset?.entry({ ...daemonEnv, ...env }) ?? {};
  return {
    description: "Another vendor's agent.",
    resumesElsewhere: true,
    silenceMs: USUAL_SILENCE_MS,
    ...usual,
    ...entry,
    type: ACP_PREFIX + name,
    command,
    args,
    env: { ...usual.env, ...env },
    allowedHosts: [...(usual.allowedHosts ?? []), ...(entry.allowedHosts ?? [])],
    readablePaths: [...[command, ...args].flatMap(pathsNeededFor), ...(entry.readablePaths ?? [])],
    quirks: preset ?? {},
    unset: [...unset],
  };
}

/** An entry that starts a known adapter builds on its preset, under whatever name. */
function presetOf(name: string, { command, args = [] }: AcpEntry): Preset | undefined {
  if (command === undefined) return PRESETS.find((preset) => preset.name === name.toLowerCase());
  const programs = [command, ...args].map((word) => basename(word).replace(/@.*/, ''));
  return PRESETS.find((preset) => programs.includes(preset.command));
}

/** A file that the command line names must be in the sandbox, and so must the packages that it is installed among. */
function pathsNeededFor(word: string): string[] {
  if (!isAbsolute(word) || !existsSync(word) || !statSync(word).isFile()) return [];
  return [word, realpathSync(word)].map((path) => /^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? path);
}

/** Writes the settings that its preset has for it. */
export async function writeAgentSettings({ quirks, env }: AcpProgram, home: string): Promise<void> {
  for (const [path, text] of Object.entries(quirks.homeFiles?.(env) ?? {}))
    await withFileBeneath(home, join(home, path), { to: 'replace' }, (file) => file.writeFile(text));
}

/** Those of its variables that hold a key, going by their names. */
export function keysOf({ env }: AcpProgram): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => /(KEY|TOKEN|SECRET|PASSWORD)(_|$)/i.test(name)));
}
