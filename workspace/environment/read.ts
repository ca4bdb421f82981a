import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { systemCode } from '../../schema/basics/errors.ts';
import { decodeProse } from '../../schema/basics/text-file.ts';
import { parseProxy } from '../network/machine-proxy.ts';
import type { Environment } from '../process/program.ts';
import { type SettingsFile, settingsFiles } from './files.ts';
import { DEFAULT_HOMES, PASSED, patternOf } from './names.ts';
import { type ProxyRelay, startProxyRelay } from './proxy-relay.ts';
import { registriesInUse } from './registries.ts';
import { noUserSettings, type UserSettings } from './settings.ts';

const JAVA_TRUST = /^-Djavax\.net\.ssl\.trustStore(Type|Password)?=/;
const JAVA_PROXY = /^-D(https?\.(proxyHost|proxyPort|nonProxyHosts)|java\.net\.useSystemProxies)=/;
const LOOKS_SECRET = /TOKEN|KEY|PASS|SECRET|AUTH/i;

/** Up to the last `@`, since people leave those in a password unescaped. A value may be a list of URLs. */
const withoutLogins = (text: string): string => text.replace(/(:\/\/)[^\s/]+@/g, '$1');

/** Reads what of the user's variables and home commands get. `warn` hears of a file that is left out. */
export async function readUserSettings(env: Environment, warn: (message: string) => void): Promise<UserSettings> {
  const home = env.HOME || homedir();
  const settings = noUserSettings();
  for (const file of settingsFiles(env, home)) {
    try {
      takeFile(settings, file, env, home);
    } catch (error) {
      // A parser's message quotes the file.
      const cause = systemCode(error) ?? 'it does not parse';
      warn(`Commands do not get the settings in ${file.source}, which cannot be read: ${cause}.`);
    }
  }
  const homes = Object.entries(DEFAULT_HOMES)
    .map(([name, folder]) => [name, join(home, folder)] as const)
    .filter(([, folder]) => existsSync(folder));
  takeVariables(settings, { ...Object.fromEntries(homes), ...env });
  await relayProxies(settings);
  // The tools need none of the daemon's keys to answer.
  const forTools = { ...settings.variables, ...settings.unconfinedVariables, HOME: home };
  let inUse: Promise<string[]> | undefined;
  settings.registryHostsInUse = () => {
    inUse ??= registriesInUse(forTools, warn).then(serversOf);
    return inUse;
  };
  return settings;
}

function takeVariables(settings: UserSettings, env: Environment): void {
  const { variables, proxyVariables, unconfinedVariables, paths } = settings;
  const named = (names: string[]): [string, string][] => {
    const pattern = patternOf(names);
    return Object.entries(env).flatMap(([name, value]) => (value && pattern.test(name) ? [[name, value]] : []));
  };
  Object.assign(variables, Object.fromEntries(named(PASSED.plain)));
  Object.assign(proxyVariables, Object.fromEntries(named([...PASSED.proxies, ...PASSED.proxyExceptions])));
  Object.assign(unconfinedVariables, Object.fromEntries(named(PASSED.writableHomes)));
  for (const [name, value] of named(PASSED.registries)) variables[name] = takeRegistry(settings, value);
  for (const [name, value] of named(PASSED.paths)) {
    const absolute = value.split(delimiter).flatMap((path) => (path ? [resolve(path)] : []));
    variables[name] = absolute.join(delimiter);
    paths.push(...absolute);
  }
  for (const [name, value] of named(PASSED.java)) {
    const options = value.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
    const trust = options.filter((option) => JAVA_TRUST.test(option));
    const proxy = options.filter((option) => JAVA_PROXY.test(option));
    if (trust.length > 0) variables[name] = trust.join(' ');
    if (proxy.length > 0) proxyVariables[name] = [...trust, ...proxy].join(' ');
    paths.push(...trust.flatMap((option) => /trustStore=["']?(\/[^"']*)/.exec(option)?.[1] ?? []));
  }
}

/** A registry may be a folder on this machine. */
function takeRegistry({ paths, registryHosts }: UserSettings, value: string): string {
  paths.push(...value.split(/[\s,|]+/).flatMap((entry) => /^(?:file:\/\/)?(\/.+)/.exec(entry)?.[1] ?? []));
  const kept = withoutLogins(value);
  registryHosts.push(...hostsIn(kept));
  return kept;
}

function hostsIn(text: string): string[] {
  return serversOf((text.match(/https?:\/\/[^\s,|/<"']+/gi) ?? []).flatMap((origin) => URL.parse(origin) ?? []));
}

function serversOf(urls: URL[]): string[] {
  // Maven's stock settings block plain HTTP with a mirror at 0.0.0.0, which would lead to this machine.
  return urls
    .filter(({ hostname }) => hostname !== '0.0.0.0')
    .map(({ hostname, port, protocol }) => `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`);
}

function takeFile(settings: UserSettings, file: SettingsFile, env: Environment, home: string): void {
  const { source, target, format, kept, paths = [], proxies = {} } = file;
  const [isKept, isPath] = [patternOf(kept), patternOf(paths)];
  const expand = (text: string): string =>
    text.replace(/\$\{(\w+)\}/g, (written, name: string) => env[name] ?? written);
  const copy = format(decodeProse(readFileSync(source)).text.replace(/\r\n?/g, '\n'), (key, value) => {
    const variable = Object.hasOwn(proxies, key) ? proxies[key] : undefined;
    if (variable && value && !['null', 'false'].includes(value)) settings.proxyVariables[variable] = expand(value);
    if (isPath.test(key) && value) {
      const path = resolve(home, expand(value).replace(/^~\//, ''));
      settings.paths.push(path);
      return path;
    }
    if (!isKept.test(key)) return null;
    // A reference to a secret stays one, which `setupEnv` can fill.
    const filled = value.replace(/\$\{\w+\}/g, (written) => (LOOKS_SECRET.test(written) ? written : expand(written)));
    return takeRegistry(settings, filled);
  });
  if (copy !== '') settings.homeFiles[target] = copy;
}

async function relayProxies(settings: UserSettings): Promise<void> {
  const isProxy = patternOf(PASSED.proxies);
  const relays = new Map<string, ProxyRelay>();
  settings.close = () => {
    for (const relay of relays.values()) relay.close();
  };
  for (const [name, value] of Object.entries(settings.proxyVariables)) {
    if (!isProxy.test(name) || !value.includes('@')) continue;
    const proxy = parseProxy(value.trim());
    const relay = proxy && (relays.get(proxy.href) ?? (await startProxyRelay(proxy)));
    if (proxy && relay) relays.set(proxy.href, relay);
    settings.proxyVariables[name] = relay?.url ?? value.replace(/^(\w+:\/\/)?.*@/s, '$1');
  }
}
