import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Asked of bubblewrap itself, so that a fault in Muster's own detection fails the tests and does not skip them. */
export function bubblewrapWorks(tests, asUser = []) {
  const [program, ...args] = [...asUser, 'bwrap', '--unshare-all', '--unshare-user', '--ro-bind', '/', '/'];
  const { status, stderr, error } = spawnSync(program, [...args, '--proc', '/proc', 'true'], { encoding: 'utf8' });
  if (status !== 0)
    process.stderr.write(`Skipping ${tests}: bubblewrap does not work here (${error?.message ?? stderr.trim()}).\n`);
  return status === 0;
}

async function listening(server) {
  const seen = { port: 0, connections: 0 };
  server.on('connection', () => seen.connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return Object.assign(seen, { port: server.address().port });
}

/** Answers with what it was asked. */
export const webServer = () =>
  listening(
    createHttpServer(async (request, response) =>
      response.end(`${request.method} ${request.headers.host}${request.url} ${await text(request)}`.trim()),
    ),
  );

/** Stands for a database: it speaks no HTTP, and answers a line in capitals. */
export const lineServer = () =>
  listening(createServer((socket) => socket.once('data', (line) => socket.end(String(line).toUpperCase()))));

export const askLine = (host, port) => `exec 3<>/dev/tcp/${host}/${port} && echo ping >&3 && cat <&3`;

/** A command that sends these bytes to the proxy that HTTP_PROXY names, and prints all of the answer. */
export const askProxy = (request) =>
  `exec 3<>/dev/tcp/127.0.0.1/\${HTTP_PROXY##*:} && printf '${request}' >&3 && cat <&3`;

export const getByProxy = (url) => askProxy(`GET ${url} HTTP/1.0\\r\\n\\r\\n`);
