import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** A web site on loopback. A page is `[headers, body, status?]`, or a function that writes the response. */
export async function site(pages) {
  const hits = [];
  const server = createServer((request, response) => {
    hits.push(request.url);
    const page = pages[request.url] ?? [{}, '', 404];
    if (typeof page === 'function') return page(response);
    const [headers, body, status = 200] = page;
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { hits, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}

export const typed = (type, body, headers) => [{ 'content-type': type, ...headers }, body];
export const redirect = (location) => [{ location }, '', 302];
