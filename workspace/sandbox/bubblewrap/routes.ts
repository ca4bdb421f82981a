import dns from 'node:dns';
import { isIP, type Socket } from 'node:net';
import type { HostRule } from '../../../schema/project/host-rule.ts';
import { addressRefusal, guardedLookup } from '../../network/addresses.ts';
import { ruleFor } from '../../network/host-rules.ts';
import { type Destination, Refusal, type Router, relay } from '../../network/http-proxy.ts';
import type { ChooseProxy } from '../../network/machine-proxy.ts';

const HTTPS_PORT = 443;

export interface Reach {
  rules: HostRule[];
  /** A host that no rule covers is reached too, if its addresses are public. */
  reachesPublic: boolean;
}

/** Leads to the hosts in reach alone. `onRefused` hears of any other, as `host:port`. */
export function allowedRoutes(
  { rules, reachesPublic }: Reach,
  chooseProxy: ChooseProxy,
  onRefused: (to: string) => void,
): Router {
  return async (scheme, { host, port }) => {
    const name = host.includes(':') ? `[${host}]` : host;
    const rule = ruleFor(rules, name, port);
    // The guarded lookup is not enough: a socket skips it for a host that is an address.
    if (!rule && (!reachesPublic || isLocalName(host) || (await refusalOf(host, rule)))) {
      onRefused(`${name}:${port}`);
      throw new Refusal(403, 'Not in allowedHosts', `${name}:${port} is not in the team's allowedHosts.`);
    }
    const via = chooseProxy(scheme, host, port);
    if (!via) return { lookup: guardedLookup(rule) };
    const refusal = rule?.isWildcard && (await refusalOf(host, rule));
    if (refusal) throw new Error(refusal);
    return { via };
  };
}

/** The machine's proxy may resolve such a name, to itself or its neighbours, even where this machine cannot. */
const isLocalName = (host: string): boolean => !isIP(host) && /^[^.]*\.?$|\.localhost\.?$/i.test(host);

/** The machine's proxy looks the name up itself, and may run on this machine. A name unknown here is left to it. */
function refusalOf(host: string, rule: HostRule | undefined): Promise<string | null> {
  if (isIP(host)) return Promise.resolve(addressRefusal(host, host, rule));
  return new Promise((resolve) =>
    dns.lookup(host, { all: true }, (_unknown, found = []) =>
      resolve(found.map(({ address }) => addressRefusal(host, address, rule)).find(Boolean) ?? null),
    ),
  );
}

/** For a client that knows of no proxy. Proxies seldom tunnel to other ports than that of HTTPS, so those go direct. */
export function forwardConnection(client: Socket, { host, port }: Destination, chooseProxy: ChooseProxy): void {
  const via = port === HTTPS_PORT ? chooseProxy('https', host, port) : null;
  relay(client, { host, port }, via ? { via } : {});
}
