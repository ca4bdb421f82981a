import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import type { AddressInfo, Server, Socket } from 'node:net';
import { fileURLToPath } from 'node:url';
import { parseHostRule } from '../../../schema/project/host-rule.ts';
import { httpProxy } from '../../network/http-proxy.ts';
import type { ChooseProxy } from '../../network/machine-proxy.ts';
import type { Endpoint, ListenerMessage } from './listener.ts';
import { hostsFileFor, portForwardsFor, unproxiedHosts } from './port-forwards.ts';
import { forProxyBlindTools, proxyVariables } from './proxy-variables.ts';
import { allowedRoutes, forwardConnection, type Reach } from './routes.ts';

/** Each connection costs the daemon two descriptors. */
const MOST_CONNECTIONS = 512;

/**
 * A network namespace with nothing in it but loopback, and on that a few listening sockets which the daemon holds:
 * an HTTP proxy, and a forwarded port for each allowed host and port. No process of Muster's stays inside.
 */
export class PrivateNetwork {
  /** Variables that lead HTTP clients to the proxy. */
  readonly env: Record<string, string> = {};
  /** An /etc/hosts that leads names to their forwarded ports, if any needs it. */
  hostsFile: string | null = null;
  /** Each hears of every `host:port` that the proxy refuses. */
  readonly refusalListeners = new Set<(to: string) => void>();
  readonly #chooseProxy: ChooseProxy;
  readonly #servers: Server[] = [];
  readonly #connections = new Set<Socket>();
  readonly #namespaces = new Map<string, number>();

  private constructor(chooseProxy: ChooseProxy) {
    this.#chooseProxy = chooseProxy;
  }

  /** `bwrap` is the words that start bubblewrap. Whoever joins the network sees the mounts that it then does. */
  static async open(
    bwrap: string[],
    { allowedHosts, reachesPublic }: { allowedHosts: string[]; reachesPublic: boolean },
    chooseProxy: ChooseProxy,
  ): Promise<PrivateNetwork> {
    const rules = allowedHosts.flatMap((text) => parseHostRule(text) ?? []);
    const network = new PrivateNetwork(chooseProxy);
    try {
      await network.#build(bwrap, { rules, reachesPublic });
      return network;
    } catch (error) {
      network.close();
      throw error;
    }
  }

  get nsenterOptions(): string[] {
    const paths = [...this.#namespaces].map(
      ([kind, descriptor]) => `--${kind === 'mnt' ? 'mount' : kind}=/proc/${process.pid}/fd/${descriptor}`,
    );
    return ['--preserve-credentials', ...paths];
  }

  #build([program = '', ...words]: string[], reach: Reach): Promise<void> {
    const forwards = portForwardsFor(reach.rules);
    const hasProxy = reach.reachesPublic || reach.rules.length > 0;
    const endpoints: Endpoint[] = hasProxy ? [...forwards, { address: '127.0.0.1', port: 0 }] : [];
    this.hostsFile = hostsFileFor(forwards);

    const options = ['--unshare-user', '--unshare-net', '--cap-add', 'CAP_NET_BIND_SERVICE', '--dev-bind', '/', '/'];
    const listener = fileURLToPath(new URL('listener.js', import.meta.url));
    const child = spawn(program, [...words, ...options, '--', process.execPath, listener], {
      env: {},
      cwd: '/',
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    const take = (message: ListenerMessage, server: Server): void => {
      if ('pid' in message) {
        for (const kind of ['user', 'net', 'mnt'])
          this.#namespaces.set(kind, openSync(`/proc/${message.pid}/ns/${kind}`, 'r'));
        return;
      }
      const forward = forwards[message.index];
      if (forward) this.#serve(server, (socket) => forwardConnection(socket, forward, this.#chooseProxy));
      else this.#serveProxy(server, reach);
    };
    return new Promise<void>((resolve, reject) => {
      let complaint = '';
      const fail = (): void => reject(new Error(complaint.trim() || 'the network of the sandbox could not be made'));
      child.stderr?.on('data', (chunk: Buffer) => {
        complaint += chunk;
      });
      child.on('error', reject).on('close', fail);
      child.on('message', (message: ListenerMessage, server: Server) => {
        try {
          take(message, server);
          if ('pid' in message) resolve();
        } catch (error) {
          reject(error);
        }
      });
      // If it has ended already, its complaint says more than the broken pipe.
      child.send(endpoints, () => undefined);
    }).finally(() => child.connected && child.disconnect());
  }

  #serveProxy(server: Server, reach: Reach): void {
    const onRefused = (to: string): void => {
      for (const listener of this.refusalListeners) listener(to);
    };
    const proxy = httpProxy(allowedRoutes(reach, this.#chooseProxy, onRefused));
    this.#serve(server, (socket) => proxy.emit('connection', socket));
    const { port } = server.address() as AddressInfo;
    Object.assign(this.env, proxyVariables(port, unproxiedHosts(reach.rules)));
    // A host that no rule names has no forwarded port, so the proxy is the only way there.
    if (reach.reachesPublic) Object.assign(this.env, forProxyBlindTools(port));
  }

  #serve(server: Server, handle: (socket: Socket) => void): void {
    this.#servers.push(server);
    // A connection that cannot be accepted fails in the command that made it.
    server.on('error', () => undefined);
    server.on('connection', (socket) => {
      if (this.#connections.size >= MOST_CONNECTIONS) return void socket.destroy();
      this.#connections.add(socket);
      socket.allowHalfOpen = true;
      socket.on('error', () => socket.destroy()).on('close', () => this.#connections.delete(socket));
      handle(socket.setNoDelay());
    });
  }

  close(): void {
    for (const server of this.#servers.splice(0)) server.close();
    for (const socket of this.#connections) socket.destroy();
    for (const descriptor of this.#namespaces.values()) closeSync(descriptor);
    this.#namespaces.clear();
  }
}
