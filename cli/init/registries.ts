import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { systemCode } from '../../schema/basics/errors.ts';
import { parseHostRule } from '../../schema/project/allowed-host.ts';
import { readUserSettings } from '../../workspace/environment/read.ts';
import { runProgram } from '../../workspace/process/program.ts';
import { warn } from '../terminal/output.ts';

const PATIENCE_MS = 20_000;

/**
 * What one of the user's own tools prints, or nothing if it is missing or fails. It runs in a new folder that holds
 * only `files`, because in the repository it would load that one's plugins, outside the sandbox.
 */
export async function askTool(program: string, args: string[], files: Record<string, string> = {}): Promise<string> {
  const cwd = await mkdtemp(join(tmpdir(), 'muster-init-'));
  try {
    for (const [name, content] of Object.entries(files)) await writeFile(join(cwd, name), content);
    const env = { ...process.env, COREPACK_ENABLE_NETWORK: '0' };
    const { exitCode, stdout } = await runProgram(program, args, {
      cwd,
      env,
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

/** For what a tool does not tell: the addresses in those of the user's settings files and variables that match. */
export async function configuredRegistries(names: RegExp): Promise<string[]> {
  const { homeFiles, variables, close } = await readUserSettings(process.env, warn);
  close();
  return Object.entries({ ...homeFiles, ...variables }).flatMap(([name, text]) =>
    names.test(name) ? urlsIn(text) : [],
  );
}

/** The web addresses in `text`, or only on those of its lines that match `onLines`. */
export function urlsIn(text: string, onLines = /^/): string[] {
  return text
    .split('\n')
    .filter((line) => onLines.test(line))
    .flatMap((line) => line.match(/https?:\/\/[^\s"']+/g) ?? []);
}

/** Entries for `allowedHosts`. Only a host and a port are kept, since any other part of an address can be a secret. */
export function hostsOf(urls: string[]): string[] {
  const hosts = urls
    .filter((text) => URL.canParse(text))
    .map((text) => new URL(text))
    // After a password with an unescaped "/" or "#" in it, what looks like the host is the user's name.
    .filter(({ pathname, search, hash }) => !/[^/]@/.test(pathname + search + hash))
    .map(({ protocol, hostname, host, port }) => {
      // Without a port, such an entry would open every service of that machine.
      const needsPort = port === '' && (hostname === 'localhost' || isIP(hostname.replace(/^\[|\]$/g, '')) !== 0);
      return needsPort ? `${host}:${protocol === 'https:' ? 443 : 80}` : host;
    });
  return [...new Set(hosts)].filter((host) => parseHostRule(host)?.isWildcard === false);
}
