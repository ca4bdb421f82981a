import { once } from 'node:events';
import { json } from 'node:stream/consumers';
import WebSocket from 'ws';

/** Makes a scoped token. Paths that do not start with `/v1` or `/metrics` are relative to the token's team. */
export async function mint(muster, scope = {}) {
  const made = await muster.ok('POST', '/v1/tokens', scope);
  const headers = { authorization: `Bearer ${made.token}` };
  const request = (method, path, body, extra) =>
    muster.request(method, /^\/(v1|metrics)/.test(path) ? path : `/v1/teams/${scope.team}${path}`, body, {
      ...headers,
      ...extra,
    });
  return { ...made, headers, request, revoke: () => muster.ok('DELETE', `/v1/tokens/${made.id}`) };
}

/** Opens a team's WebSocket as a browser does. A refused handshake gives `{ status, body }`. */
export async function openSocket(muster, team, token, { origin, url = muster.url } = {}) {
  const socket = new WebSocket(`${url.replace('http', 'ws')}${team.path}/stream`, ['bearer', token], { origin });
  const frames = [];
  socket.on('message', (data) => frames.push(JSON.parse(data)));
  const closed = new Promise((resolve) => socket.on('close', (code, why) => resolve({ code, reason: String(why) })));
  const refusal = await new Promise((resolve, reject) => {
    socket.on('open', resolve).on('error', reject);
    socket.on('unexpected-response', (_, response) => resolve(response));
  });
  if (refusal) return { status: refusal.statusCode, body: await json(refusal) };
  muster.onClose(() => socket.terminate());
  const next = async (matches) => {
    while (!frames.some(matches)) await once(socket, 'message');
    return frames.find(matches);
  };
  let sent = 0;
  const command = (type, data) => {
    const id = ++sent;
    socket.send(JSON.stringify({ id, type, data }));
    return next((frame) => frame.id === id);
  };
  return { status: 101, socket, frames, closed, next, command };
}
