interface Connected {
  connectParams: { host: string };
  socket: { destroyed: boolean };
}

interface Channel {
  subscribe(listener: (message: Connected) => void): void;
  unsubscribe(listener: (message: Connected) => void): void;
}

/** Reached without an import, which a browser's bundler could not follow. */
const { process } = globalThis as {
  process?: { getBuiltinModule?(id: 'diagnostics_channel'): { channel(name: string): Channel } };
};
const connections = process?.getBuiltinModule?.('diagnostics_channel').channel('undici:client:connected');

/**
 * `fetch`, but it always settles. Node 20 does not listen to a process's first connections until it has compiled its
 * HTTP parser. If one closes meanwhile, as a forwarded port with nothing behind it does, its request waits for ever.
 */
export function fetchOrFail(url: string, init: RequestInit): Promise<Response> {
  if (!connections) return fetch(url, init);
  return new Promise((resolve, reject) => {
    const { host } = new URL(url);
    const check = ({ connectParams, socket }: Connected): void => {
      if (!socket.destroyed || connectParams.host !== host) return;
      connections.unsubscribe(check);
      reject(new Error('other side closed'));
    };
    connections.subscribe(check);
    fetch(url, init)
      .finally(() => connections.unsubscribe(check))
      .then(resolve, reject);
  });
}
