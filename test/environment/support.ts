import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';

/** Serves on loopback until `close`. */
export async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { port: server.address().port, close };
}

/** A company's proxy. It wants `login`, and alone knows where names lead: to the ports on loopback in `portOf`. */
export async function companyProxy(login, portOf) {
  const seen = [];
  const admits = ({ method, url, headers }) => {
    const isKnown = headers['proxy-authorization'] === `Basic ${btoa(login)}`;
    if (isKnown) seen.push(`${method} ${url}`);
    return isKnown;
  };
  const server = createServer((incoming, response) => {
    if (!admits(incoming)) return response.writeHead(407).end(`You sent ${incoming.headers['proxy-authorization']}`);
    const { method, headers } = incoming;
    const onward = request({
      host: '127.0.0.1',
      port: portOf.http,
      path: new URL(incoming.url).pathname,
      method,
      headers,
    });
    incoming.pipe(
      onward.on('response', (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers))),
    );
  }).on('connect', (incoming, client) => {
    client.on('error', () => client.destroy());
    if (!admits(incoming)) return client.end('HTTP/1.1 407 Who is this\r\n\r\n');
    const onward = connect(portOf.https, '127.0.0.1').on('error', () => client.destroy());
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(onward).pipe(client);
  });
  return { ...(await listen(server)), seen };
}

/** A certificate for `name` that signs itself, at `path`. */
export function makeCertificate(dir, name) {
  const [path, keyPath] = [join(dir, 'company.pem'), join(dir, 'company.key')];
  const subject = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=DNS:${name}`];
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', keyPath];
  execFileSync('openssl', ['req', '-x509', ...key, ...subject, '-out', path], { stdio: 'pipe' });
  return { path, keyPath, cert: readFileSync(path), key: readFileSync(keyPath) };
}

/** An npm registry with one package, `greeting`. With a token, it wants that. */
export function npmRegistry(dir, token) {
  const manifest = { name: 'greeting', version: '1.0.0' };
  const fill = `mkdir package && echo '${JSON.stringify(manifest)}' > package/package.json && echo 'module.exports = "hello"' > package/index.js`;
  const tarball = execFileSync('sh', ['-c', `cd "$(mktemp -d -p .)" && ${fill} && tar cz package`], { cwd: dir });
  return ({ url, headers, socket }, response) => {
    if (token && headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end('{}');
    if (url.endsWith('.tgz')) return response.end(tarball);
    if (url !== '/greeting') return response.end(`${headers.host} answers ${url}\n`);
    const dist = { tarball: `${socket.encrypted ? 'https' : 'http'}://${headers.host}/greeting.tgz` };
    const listing = {
      name: 'greeting',
      'dist-tags': { latest: '1.0.0' },
      versions: { '1.0.0': { ...manifest, dist } },
    };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(listing));
  };
}

export const NPM_PROJECT = {
  'package.json': JSON.stringify({ name: 'project', dependencies: { greeting: '1.0.0' } }),
  '.npmrc': 'audit=false\nfund=false\nupdate-notifier=false\npackage-lock=false\n',
  '.gitignore': 'node_modules\n',
};
