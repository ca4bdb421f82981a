import { isIP } from 'node:net';
import { hostname } from 'node:os';
import type { HostRule } from '../../../schema/project/host-rule.ts';
import { isLocalhost, LOCALHOST, withoutBrackets } from '../../network/host-rules.ts';
import type { Endpoint } from './listener.ts';

/** A listening socket in the sandbox that leads to the same port of `host`, for clients that know of no proxy. */
export interface PortForward extends Endpoint {
  host: string;
}

const WEB_PORTS = [80, 443];

/** Only loopback addresses exist in the sandbox, so each name gets one, and other addresses are not forwarded. */
export function portForwardsFor(rules: HostRule[]): PortForward[] {
  const exact = rules.filter((rule) => !rule.isWildcard);
  const names = [...new Set(exact.map(({ host }) => host))];
  const forwards = exact.flatMap((rule): PortForward[] => {
    const host = withoutBrackets(rule.host);
    const number = names.indexOf(rule.host) + 1;
    const isName = !isLocalhost(host) && isIP(host) === 0;
    const ownAddresses = isLocalhost(host) ? ['127.0.0.1', '::1'] : host.startsWith('127.') ? [host] : [];
    const addresses = isName ? [`127.77.${number >> 8}.${number & 255}`] : ownAddresses;
    const ports = rule.port !== null ? [rule.port] : isName ? WEB_PORTS : [];
    return addresses.flatMap((address) => ports.map((port) => ({ address, port, host })));
  });
  return [...new Map(forwards.map((forward) => [`${forward.address} ${forward.port}`, forward])).values()];
}

export function hostsFileFor(forwards: PortForward[]): string | null {
  const named = forwards.filter(({ host }) => !isLocalhost(host) && isIP(host) === 0);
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
