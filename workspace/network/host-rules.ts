import { isIP } from 'node:net';
import { hostname } from 'node:os';
import type { HostRule } from '../../schema/project/allowed-host.ts';
import type { Endpoint } from '../sandbox/listener.ts';

/** A listening socket in the sandbox that leads to the same port of `host`, for clients that know of no proxy. */
export interface Door extends Endpoint {
  host: string;
}

const LOCALHOST = ['localhost', '127.0.0.1', '::1'];
const WEB_PORTS = [80, 443];

export const withoutBrackets = (host: string): string => host.replace(/^\[|\]$/g, '');
export const isLocalhost = (host: string): boolean => LOCALHOST.includes(withoutBrackets(host));

/** The rule that lets a connection through. One that names the host comes before a wildcard. */
export function ruleFor(rules: HostRule[], host: string, port: number): HostRule | undefined {
  const forPort = rules.filter((rule) => (rule.port ?? port) === port);
  return (
    forPort.find((rule) => !rule.isWildcard && (rule.host === host || (isLocalhost(rule.host) && isLocalhost(host)))) ??
    forPort.find((rule) => rule.isWildcard && host.endsWith(`.${rule.host}`))
  );
}

export const ruleForUrl = (rules: HostRule[], url: URL): HostRule | undefined =>
  ruleFor(rules, url.hostname, Number(url.port || (url.protocol === 'https:' ? 443 : 80)));

/** Only loopback addresses exist in the sandbox, so each name gets one, and other addresses get no door. */
export function doorsFor(rules: HostRule[]): Door[] {
  const exact = rules.filter((rule) => !rule.isWildcard);
  const names = [...new Set(exact.map(({ host }) => host))];
  const doors = exact.flatMap((rule): Door[] => {
    const host = withoutBrackets(rule.host);
    const number = names.indexOf(rule.host) + 1;
    const isName = !isLocalhost(host) && isIP(host) === 0;
    const ownAddresses = isLocalhost(host) ? ['127.0.0.1', '::1'] : host.startsWith('127.') ? [host] : [];
    const addresses = isName ? [`127.77.${number >> 8}.${number & 255}`] : ownAddresses;
    const ports = rule.port !== null ? [rule.port] : isName ? WEB_PORTS : [];
    return addresses.flatMap((address) => ports.map((port) => ({ address, port, host })));
  });
  return [...new Map(doors.map((door) => [`${door.address} ${door.port}`, door])).values()];
}

export function hostsFileFor(doors: Door[]): string | null {
  const named = doors.filter(({ host }) => !isLocalhost(host) && isIP(host) === 0);
  if (named.length === 0) return null;
  const own = named.some(({ host }) => host === hostname()) ? 'localhost' : `localhost ${hostname()}`;
  const lines = new Set([
    `127.0.0.1 ${own}`,
    '::1 localhost',
    ...named.map(({ address, host }) => `${address} ${host}`),
  ]);
  return `${[...lines].join('\n')}\n`;
}

/** Localhost is the sandbox's own, unless every port of the machine's has been allowed. */
export function unproxiedHosts(rules: HostRule[]): string[] {
  return rules.some(({ host, port }) => isLocalhost(host) && port === null) ? [] : LOCALHOST;
}
