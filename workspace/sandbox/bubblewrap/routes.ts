import dns from 'node:dns';
import type { Socket } from 'node:net';
import type { HostRule } from '../../../schema/project/allowed-host.ts';
import { addressRefusal, guardedLookup } from '../../network/addresses.ts';
import { ruleFor } from '../../network/host-rules.ts';
import { type Destination, Refusal, type Router, relay } from '../../network/http-proxy.ts';
import type { ChooseProxy } from '../../network/machine-proxy.ts';

const HTTPS_PORT = 443;

/** Leads to the allowed hosts alone. `onRefused` hears of any other, as `host:port`. */
export function allowedRoutes(rules: HostRule[], chooseProxy: ChooseProxy, onRefused: (to: string) => void): Router {
  return async (scheme, { host, port }) => {
    const name = host.includes(':') ? `[${host}]` : host;
    const rule = ruleFor(rules, name, port);
    if (!rule) {
      onRefused(`${name}:${port}`);
      throw new Refusal(403, 'Not in allowedHosts', `${name}:${port} is not in the team's allowedHosts.`);
    }
    const via = chooseProxy(scheme, host, port);
    if (!via) return { lookup: guardedLookup(rule) };
    if (rule.isWildcard) await assertNotLocal(host, rule);
    return { via };
  };
}

/** The machine's proxy looks the name up itself, and may run on this machine. A name unknown here is left to it. */
function assertNotLocal(host: string, rule: HostRule): Promise<void> {
  return new Promise((resolve, reject) =>
    dns.lookup(host, { all: true }, (_unknown, found = []) => {
      const refusal = found.map(({ address }) => addressRefusal(host, address, rule)).find(Boolean);
      return refusal ? reject(new Error(refusal)) : resolve();
    }),
  );
}

/** For a client that knows of no proxy. Proxies seldom tunnel to other ports than that of HTTPS, so those go direct. */
export function forwardConnection(client: Socket, { host, port }: Destination, chooseProxy: ChooseProxy): void {
  const via = port === HTTPS_PORT ? chooseProxy('https', host, port) : null;
  relay(client, { host, port }, via ? { via } : {});
}
