import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { systemCode } from '../../../schema/basics/errors.ts';
import { isWithin } from '../../paths/confine.ts';

export interface Toolchains {
  /** Files and folders to show read-only. */
  paths: string[];
  /** Files among them to hide. */
  credentials: string[];
}

export interface MachinePaths {
  searchPath: string;
  home: string;
  dataDir: string;
  /** Files and folders that the user's settings name, such as certificates and toolchains' homes. */
  named?: string[];
}

const PROGRAM_FOLDERS = ['bin', 'sbin', 'shims', 'condabin'];

/** An allow-list, because credentials lie right beside a toolchain's parts, as in ~/.cargo. */
const PARTS = [
  ...PROGRAM_FOLDERS,
  ...['lib', 'lib64', 'libexec', 'include', 'share'],
  ...['versions', 'version', 'installs', 'plugins', 'pyenv.d', 'rbenv.d', 'tools/image'], // version managers
  ...['pyvenv.cfg', 'conda-meta', 'ssl/cacert.pem', 'ssl/cert.pem'], // Python
  ...['Cellar', 'opt'], // Homebrew
  ...['release', 'jmods', 'conf/security', 'boot'], // Java
];
const GO_PARTS = ['pkg', 'src', 'go.env', 'VERSION'];
/** A named folder is shown whole, but for these. */
const CREDENTIALS = ['.npmrc', '.netrc', '.env', 'credentials', 'credentials.toml'];
const MOST_LINK_HOPS = 16;

/** Null for what is missing or closed to this user, since a command could not use that either. */
export function ifReachable<T>(look: () => T): T | null {
  try {
    return look();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'EINVAL'].includes(systemCode(error) ?? '')) return null;
    throw error;
  }
}

export const realPathOf = (path: string): string | null => ifReachable(() => realpathSync.native(path));
const statOf = (path: string): Stats | null => ifReachable(() => statSync(path));

/** A relative entry would mean the worktree, which is no place to look for Muster's own helpers. */
export const foldersOn = (searchPath: string): string[] =>
  searchPath
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => resolve(folder));

/** Finds what the programs on PATH need in order to run, and as little else as it can. `system` is shown whole anyway. */
export function findToolchains({ searchPath, home, dataDir, named = [] }: MachinePaths, system: string[]): Toolchains {
  const neverWhole = [
    home,
    dataDir,
    '/tmp',
    ...['.local/share', '.config', '.ssh'].map((name) => join(home, name)),
  ].map((path) => realPathOf(path) ?? path);
  const [realHome = home, realDataDir = dataDir] = neverWhole;
  // A home under /usr is hidden like any other, so the toolchains in it do not come with the system.
  const isSystem = (path: string): boolean =>
    system.some((folder) => isWithin(folder, path) && !(isWithin(folder, realHome) && isWithin(realHome, path)));
  const found = new Set<string>();
  const visited = new Set<string>();

  function show(path: string): void {
    const real = realPathOf(path);
    if (real === null || isWithin(realDataDir, real) || neverWhole.some((folder) => isWithin(real, folder))) return;
    found.add(path).add(real);
  }

  function showAround(folder: string): void {
    if (visited.has(folder) || isSystem(folder)) return;
    visited.add(folder);
    show(folder);
    const prefix = dirname(folder);
    if (!PROGRAM_FOLDERS.includes(basename(folder)) || realPathOf(prefix) === realHome) return;
    for (const part of [...PARTS, ...(existsSync(join(prefix, 'pkg/tool')) ? GO_PARTS : [])]) show(join(prefix, part));
  }

  function followProgram(link: string, hops: number): void {
    const target = ifReachable(() => resolve(realpathSync.native(dirname(link)), readlinkSync(link)));
    if (target === null || hops === 0) return;
    const [packages] = /^.*?\/node_modules(?=\/)/.exec(target) ?? [];
    if (packages) show(packages);
    else if (PROGRAM_FOLDERS.includes(basename(dirname(target)))) showAround(dirname(target));
    else show(target);
    followProgram(target, hops - 1);
  }

  for (const folder of foldersOn(searchPath)) {
    const real = realPathOf(folder);
    if (real === null) continue;
    showAround(folder);
    showAround(real);
    for (const entry of ifReachable(() => readdirSync(real, { withFileTypes: true })) ?? []) {
      const stats = entry.isSymbolicLink() ? statOf(join(real, entry.name)) : null;
      if (stats?.isFile() && stats.mode & 0o111) followProgram(join(real, entry.name), MOST_LINK_HOPS);
    }
  }
  for (const path of named) show(path);
  const credentials = [...new Set(named.flatMap((path) => [path, realPathOf(path) ?? path]))]
    .filter((path) => found.has(path))
    .flatMap((folder) => CREDENTIALS.map((name) => join(folder, name)))
    .filter((path) => ifReachable(() => lstatSync(path))?.isFile());

  const shown = [...found];
  const isCovered = (path: string): boolean => shown.some((other) => other !== path && isWithin(other, path));
  return { paths: shown.filter((path) => !isSystem(path) && !isCovered(path)), credentials };
}
