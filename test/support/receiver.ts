import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** A webhook's receiver on loopback. `answer` gives a status or `[status, headers]` for each request, or a promise of one. */
export async function startReceiver(answer = () => 204) {
  const requests = [];
  const arrivals = new EventEmitter().setMaxListeners(0);
  const server = createServer(async (incoming, response) => {
    const body = await text(incoming);
    const request = { path: incoming.url, headers: incoming.headers, body, event: JSON.parse(body) };
    arrivals.emit('request', requests.push(request));
    response.writeHead(...[await answer(request, requests.length)].flat()).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/events`,
    requests,
    /** The first request, past or future, whose event matches. */
    async gets(matches = () => true) {
      const find = () => requests.find(({ event }) => matches(event));
      while (!find()) await once(arrivals, 'request');
      return find();
    },
    close() {
      server.close().closeAllConnections();
    },
  };
}
