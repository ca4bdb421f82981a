// Where this machine's package managers get their packages. Each is asked, so Muster has no list of hosts to outdate.

import { existsSync } from 'node:fs';
import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeError, systemCode } from '../../schema/basics/errors.ts';
import { type Environment, runProgram } from '../process/program.ts';

const PATIENCE_MS = 20_000;
const WITHOUT_NETWORK = { COREPACK_ENABLE_NETWORK: '0', npm_config_update_notifier: 'false' };

export const NPM_REGISTRY_LINE = /^\s*"?(@[^:]+:)?(registry|npmRegistryServer)"?[\s:=]/;

/** Pip's settings as it resolves them. Its default index keeps the files on a second host. */
const ASK_PIP = `
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options, _ = create_command("install").parse_args([])
print(options.index_url, *options.extra_index_urls)
if options.index_url.rstrip("/") == PyPI.simple_url: print("https://" + PyPI.file_storage_domain)`;

/**
 * What one of the user's own tools prints, or nothing if it is missing or fails. It runs in a new folder that holds
 * only `files`, because in a repository it would load that one's plugins, outside the sandbox.
 */
async function askTool(
  env: Environment,
  [program, ...args]: [string, ...string[]],
  files: Record<string, string> = {},
): Promise<string> {
  const cwd = await mkdtemp(join(tmpdir(), 'muster-registries-'));
  try {
    for (const [name, content] of Object.entries(files)) await writeFile(join(cwd, name), content);
    const { exitCode, stdout } = await runProgram(program, args, {
      cwd,
      env: { ...env, ...WITHOUT_NETWORK },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    return exitCode === 0 ? stdout.toString() : '';
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || (error instanceof Error && error.name === 'AbortError')) return '';
    throw error;
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

export async function npmRegistries(env: Environment, program: 'npm' | 'pnpm'): Promise<string[]> {
  return urlsIn(await askTool(env, [program, 'config', 'list', '--json']), NPM_REGISTRY_LINE);
}

export async function classicYarnRegistries(env: Environment): Promise<string[]> {
  return urlsIn(await askTool(env, ['yarn', 'config', 'get', 'registry']));
}

/** Corepack chooses the version by `packageManager`. */
export async function yarnRegistries(env: Environment, packageManager?: string): Promise<string[]> {
  const pin = { 'package.json': JSON.stringify({ packageManager }) };
  const told = urlsIn(await askTool(env, ['yarn', 'config', 'get', 'npmRegistryServer'], pin));
  // Where a repository brings its own yarn, the installed one is classic, which has the same default.
  return told.length > 0 ? told : classicYarnRegistries(env);
}

export async function pipRegistries(env: Environment): Promise<string[]> {
  return urlsIn(await askTool(env, ['python3', '-c', ASK_PIP]));
}

export async function goRegistries(env: Environment): Promise<string[]> {
  const [proxies = '', checksums = ''] = (await askTool(env, ['go', 'env', 'GOPROXY', 'GOSUMDB'])).split('\n');
  // The database of checksums is "off" or "NAME[+KEY] [URL]".
  const [, name, url] = /^([\w-]+\.[\w.-]+)\S*(?: (\S+))?/.exec(checksums) ?? [];
  return [...urlsIn(proxies.replace(/[,|]/g, ' ')), ...(name ? [url ?? `https://${name}`] : [])];
}

/**
 * Stable Cargo has no command that prints its registries. It keeps a folder for each that it has used, named HOST-HASH,
 * with that registry's own word on where the downloads are.
 */
export async function cargoRegistries(env: Environment): Promise<string[]> {
  const indexes = join(env.CARGO_HOME || join(env.HOME || homedir(), '.cargo'), 'registry/index');
  const urls: string[] = [];
  for (const name of existsSync(indexes) ? await readdir(indexes) : []) {
    const settings = join(indexes, name, 'config.json');
    if (!existsSync(settings)) continue;
    const [downloads = ''] = /"dl"\s*:\s*"[^"]*"/.exec(await readFile(settings, 'utf8')) ?? [];
    urls.push(`https://${name.replace(/-\w+$/, '')}`, ...urlsIn(downloads));
  }
  return urls;
}

/** The registries of every package manager that is installed. `warn` hears of one that cannot be asked. */
export async function registriesInUse(env: Environment, warn: (message: string) => void): Promise<URL[]> {
  const questions = {
    npm: npmRegistries(env, 'npm'),
    pnpm: npmRegistries(env, 'pnpm'),
    Yarn: yarnRegistries(env),
    pip: pipRegistries(env),
    Go: goRegistries(env),
    Cargo: cargoRegistries(env),
  };
  const answers = Object.entries(questions).map(([tool, answer]) =>
    answer.catch((error: unknown) => {
      warn(`The registries of ${tool} are not known, since it cannot be asked: ${describeError(error)}`);
      return [];
    }),
  );
  return parseRegistries((await Promise.all(answers)).flat());
}

/** The web addresses in `text`, or only on those of its lines that match `onLines`. */
export function urlsIn(text: string, onLines = /^/): string[] {
  return text
    .split('\n')
    .filter((line) => onLines.test(line))
    .flatMap((line) => line.match(/https?:\/\/[^\s"']+/g) ?? []);
}

/** Leaves out an address with an unescaped "/" or "#" in its password: what looks like its host is the user's name. */
export function parseRegistries(urls: string[]): URL[] {
  return urls
    .flatMap((text) => URL.parse(text) ?? [])
    .filter(({ pathname, search, hash }) => !/[^/]@/.test(pathname + search + hash));
}
