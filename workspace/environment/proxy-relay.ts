import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import { httpProxy, Refusal } from '../network/http-proxy.ts';
import { basicCredentials } from '../network/machine-proxy.ts';

export interface ProxyRelay {
  url: string;
  close(): void;
}

/**
 * Stands on loopback for a proxy that wants a password, and adds that password to each request. Commands then never
 * have it, in any spelling. The relay's own password keeps out the machine's other users, and ends with the process.
 */
export async function startProxyRelay(proxy: URL): Promise<ProxyRelay> {
  const own = { username: 'muster', password: randomBytes(16).toString('hex') };
  const server = httpProxy(async (_scheme, _to, { headers }) => {
    if (headers['proxy-authorization'] === basicCredentials(own)) return { via: proxy };
    throw new Refusal(407, 'Proxy Authentication Required', 'Use the user and password in HTTPS_PROXY.');
  });
  const connections = new Set<Socket>();
  server.on('connection', (socket: Socket) => connections.add(socket.on('close', () => connections.delete(socket))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://${own.username}:${own.password}@127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      for (const socket of connections) socket.destroy();
    },
  };
}
