import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { TOKEN } from './deployment.ts';

/** A request that `fetch` would not send as it is. `chunks` go without a Content-Length. Gives the open response. */
export async function openRequest(url, { method = 'GET', headers = {}, chunks = [] } = {}) {
  const outgoing = request(url, {
    method,
    agent: false,
    headers: { authorization: `Bearer ${TOKEN}`, connection: 'keep-alive', ...headers },
  });
  for (const chunk of chunks) outgoing.write(chunk);
  const [response] = await once(outgoing.end(), 'response');
  // A server that has refused a body may hang up on the rest of it.
  outgoing.on('error', () => outgoing.destroy());
  return response;
}

export async function rawRequest(url, options) {
  const response = await openRequest(url, options);
  return { status: response.statusCode, body: JSON.parse(await text(response)) };
}

/** The Server-Sent Events of a response, as `{ id, frame }`, up to the one that `isLast` accepts or to the end. */
export async function readSse(response, isLast = () => false) {
  const events = [];
  let partial = '';
  for await (const chunk of response.setEncoding('utf8')) {
    const blocks = (partial + chunk).split('\n\n');
    partial = blocks.pop();
    for (const block of blocks.filter((block) => !block.startsWith(':'))) {
      const [, id, data] = /^(?:id: (\d+)\n)?data: (.*)$/s.exec(block);
      events.push({ id, frame: JSON.parse(data) });
      if (isLast(events.at(-1).frame)) return events;
    }
  }
  return events;
}
