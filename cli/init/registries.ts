import { isIP } from 'node:net';
import { parseHostRule } from '../../schema/project/host-rule.ts';
import { readUserSettings } from '../../workspace/environment/read.ts';
import { parseRegistries, urlsIn } from '../../workspace/environment/registries.ts';
import { warn } from '../terminal/output.ts';

/** For what a tool does not tell: the addresses in those of the user's settings files and variables that match. */
export async function configuredRegistries(names: RegExp): Promise<string[]> {
  const { homeFiles, variables, close } = await readUserSettings(process.env, warn);
  close();
  return Object.entries({ ...homeFiles, ...variables }).flatMap(([name, text]) =>
    names.test(name) ? urlsIn(text) : [],
  );
}

/** Entries for `allowedHosts`. Only a host and a port are kept, since any other part of an address can be a secret. */
export function hostsOf(urls: string[]): string[] {
  const hosts = parseRegistries(urls).map(({ protocol, hostname, host, port }) => {
    // Without a port, such an entry would open every service of that machine.
    const needsPort = port === '' && (hostname === 'localhost' || isIP(hostname.replace(/^\[|\]$/g, '')) !== 0);
    return needsPort ? `${host}:${protocol === 'https:' ? 443 : 80}` : host;
  });
  return [...new Set(hosts)].filter((host) => parseHostRule(host)?.isWildcard === false);
}
