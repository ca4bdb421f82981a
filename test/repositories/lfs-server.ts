import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer, json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Git LFS's batch API and basic transfers, for one user. */
export async function lfsServer(user, password) {
  const objects = new Map();
  const authorization = `Basic ${btoa(`${user}:${password}`)}`;
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== authorization)
      return response.writeHead(401, { 'lfs-authenticate': 'Basic' }).end();
    const name = request.url.split('/').at(-1);
    if (request.method === 'GET') return response.end(objects.get(name));
    if (request.method === 'PUT') return response.end(objects.set(name, await buffer(request)) && undefined);
    if (name !== 'batch') return response.writeHead(404).end();
    const { operation, objects: wanted } = await json(request);
    const answer = ({ oid, size }) => {
      const actions = { [operation]: { href: `${url}/${oid}`, header: { authorization } } };
      if (operation === 'upload') return objects.has(oid) ? { oid, size } : { oid, size, actions };
      return objects.has(oid) ? { oid, size, actions } : { oid, size, error: { code: 404, message: 'No such object' } };
    };
    response.writeHead(200, { 'content-type': 'application/vnd.git-lfs+json' });
    response.end(JSON.stringify({ objects: wanted.map(answer) }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, objects };
}
