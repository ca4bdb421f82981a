import { once } from 'node:events';
import { createServer } from 'node:net';

/** A command whose grandchild holds a connection to the test for as long as it lives. */
export async function lingeringProcess(deployment) {
  const server = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  deployment.onClose(() => server.close());
  const started = once(server, 'connection');
  return {
    command: `(exec 3<>/dev/tcp/127.0.0.1/${server.address().port}; sleep 600) & wait`,
    started,
    ended: started.then(([socket]) => once(socket, 'close')),
  };
}
