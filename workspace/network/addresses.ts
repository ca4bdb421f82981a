import dns, { type LookupAddress, type LookupAllOptions } from 'node:dns';
import type { LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import type { HostRule } from '../../schema/project/host-rule.ts';

/** `local` is this machine and its link, where a cloud's metadata service is. `private` is all else that is not public. */
export type Zone = 'public' | 'private' | 'local';

const LOCAL_RANGES = ['unspecified', 'loopback', 'linkLocal'];
const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR('2000::/3');

export function zoneOf(address: string): Zone {
  const parsed = ipaddr.process(address.replace(/%.*/, ''));
  const range = parsed.range();
  if (LOCAL_RANGES.includes(range)) return 'local';
  if (parsed instanceof ipaddr.IPv4) return range === 'unicast' ? 'public' : 'private';
  // A network with IPv6 alone reaches IPv4 through this prefix.
  if (parsed.match(ipaddr.IPv6.parseCIDR('64:ff9b::/96'))) return zoneOf(parsed.toByteArray().slice(12).join('.'));
  return range === 'unicast' && parsed.match(GLOBAL_IPV6) ? 'public' : 'private';
}

/** Why `host` may not be reached at `address`, given the entry of `allowedHosts` that covers it. Null if it may. */
export function addressRefusal(host: string, address: string, rule: HostRule | undefined): string | null {
  if (rule && !rule.isWildcard) return null;
  const zone = zoneOf(address);
  if (!rule && zone !== 'public') return `${host} is not a public address, and the team's allowedHosts do not name it`;
  // Anyone may own a name under a wildcard, and could point it at this machine.
  return zone === 'local' ? `${host} leads to a local address, which a wildcard in allowedHosts does not cover` : null;
}

export type Resolver = (
  host: string,
  options: LookupAllOptions,
  done: (error: Error | null, found?: LookupAddress[]) => void,
) => void;

/** The socket connects to the very addresses that were checked, so a name cannot change its answer in between. */
export function guardedLookup(rule: HostRule | undefined, resolve: Resolver = dns.lookup): LookupFunction {
  return (host, options, done) =>
    resolve(host, { ...options, all: true }, (error, found = []) => {
      const [first] = found;
      if (error || !first) return done(error ?? new Error(`${host} has no address`), []);
      const refusal = found.map(({ address }) => addressRefusal(host, address, rule)).find(Boolean);
      if (refusal) return done(new Error(refusal), []);
      return options.all ? done(null, found) : done(null, first.address, first.family);
    });
}
