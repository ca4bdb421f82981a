import { once } from 'node:events';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import WebSocket from 'ws';
import { LIMITS } from '../../schema/basics/limits.ts';
import { TOKEN } from '../support/deployment.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { gate } from '../support/model.ts';
import { openRequest, readSse } from '../support/raw-http.ts';

const muster = sharedMuster();

const streamUrl = (team, query = '') => `${muster.url}${team.path}/stream${query}`;
const isMail = (content) => (frame) => frame.type === 'message.sent' && frame.data.content === content;
const note = (team, content) => team.post('/messages', { to: 'user', content });

test('readers that join while many write all get every event once and in order, on both transports', async () => {
  const team = await muster.team();
  const [sockets, streams] = [[], []];
  const writer = async (name) => {
    for (let round = 0; round < 20; round++) {
      await note(team, `${name} ${round}`);
      if (name !== 'a' || round % 9 !== 0) continue;
      sockets.push(await team.watch());
      streams.push(readSse(await openRequest(streamUrl(team)), isMail('end')));
    }
  };
  await Promise.all([...'abcd'].map(writer));
  await note(team, 'end');
  sockets.push(await team.watch());

  const log = await team.list('/events');
  expect(log.map(({ seq }) => seq)).toEqual(
    Array.from({ length: (await team.get()).lastSeq }, (_, index) => index + 1),
  );
  for (const { frames, next } of sockets) {
    await next(isMail('end'));
    expect(frames).toEqual(log);
  }
  for (const events of await Promise.all(streams))
    expect(events).toEqual(log.map((frame) => ({ id: String(frame.seq), frame })));
});

test('a reader resumes after a seq, and Last-Event-ID overrides the one in the URL', async () => {
  const team = await muster.team();
  for (const content of ['one', 'two', 'three']) await note(team, content);
  const log = await team.list('/events');
  const { seq } = log.find(isMail('one'));
  const { frames, next } = await team.watch(seq);
  await next(isMail('three'));
  expect(frames).toEqual(log.slice(seq));
  for (const [query, headers] of [
    [`?after=${seq}`, {}],
    ['?after=0', { 'last-event-id': seq }],
  ]) {
    const events = await readSse(await openRequest(streamUrl(team, query), { headers }), isMail('three'));
    expect(events.map(({ frame }) => frame)).toEqual(log.slice(seq));
  }
});

test('live text comes without a seq, and is not stored', async () => {
  const [start, text] = [gate(), 'Line one\n\nline two 🙂'];
  const team = await muster.team({ scripts: { 'team-lead': [start.hold(text)] } });
  const { next } = await team.watch();
  const isDelta = ({ type }) => type === 'agent.delta';
  const stream = readSse(await openRequest(streamUrl(team)), isDelta);
  await next(({ data }) => data.status === 'running');
  start.open();

  const delta = await next(isDelta);
  expect(delta).toEqual({
    type: 'agent.delta',
    at: expect.any(String),
    team: team.name,
    agent: 'team-lead',
    data: { text: expect.stringMatching(/^Line one/), offset: 0 },
  });
  expect((await stream).at(-1)).toEqual({ id: undefined, frame: delta });
  await team.rests();
  expect((await team.list('/events')).filter(isDelta)).toEqual([]);
});

test('a browser gives the token as a subprotocol, and a refused handshake says why', async () => {
  const team = await muster.team();
  const open = (query, protocols, path = team) =>
    new WebSocket(streamUrl(path, query).replace('http', 'ws'), protocols);
  const socket = open('', ['bearer', TOKEN]);
  const [first] = await once(socket, 'message');
  expect([socket.protocol, JSON.parse(first).type]).toEqual(['bearer', 'team.created']);
  socket.close();

  const refusal = async (...args) => (await json((await once(open(...args), 'unexpected-response'))[1])).code;
  expect(await refusal('', ['bearer', 'wrong'])).toBe('unauthorized');
  expect(await refusal(`?token=${TOKEN}`, [])).toBe('unauthorized');
  expect(await refusal('?after=-1', ['bearer', TOKEN])).toBe('invalid_request');
  expect(await refusal('', ['bearer', TOKEN], { path: '/v1/teams/nobody' })).toBe('team_not_found');
});

test('commands on a WebSocket are answered in order, and a bad one does not end it', async () => {
  const team = await muster.team();
  const { socket, frames, next } = await team.watch();
  const send = (id, data, type = 'message.send') => socket.send(JSON.stringify({ id, type, data }));
  send(1, { to: 'user', content: 'one' });
  socket.send('{');
  send(2, { to: 'nobody', content: 'lost' });
  send(3, {}, 'team.explode');
  send('last', { to: 'user', content: 'two' });
  await next(({ id }) => id === 'last');
  expect(frames.filter((frame) => 'ok' in frame)).toMatchObject([
    { id: 1, ok: true, data: { from: 'user', content: 'one' } },
    { id: null, ok: false, error: { code: 'invalid_request' } },
    { id: 2, ok: false, error: { code: 'agent_not_found' } },
    { id: 3, ok: false, error: { code: 'invalid_request' } },
    { id: 'last', ok: true },
  ]);
  expect((await team.list('/messages')).map(({ content }) => content)).toEqual(['one', 'two']);
});

test('a reader that stops reading holds up no one, loses live text, and later gets every stored event', async () => {
  const start = gate();
  const team = await muster.team({ scripts: { 'team-lead': [start.hold('Live text')] } });
  const [slow, fast, slowSse] = [await team.watch(), await team.watch(), await openRequest(streamUrl(team))];
  slow.socket.pause();
  // Far more than the kernel's buffers take, and than the server keeps of recent events.
  for (let index = 0; index < 16; index++) await note(team, 'x'.repeat(LIMITS.textChars));
  start.open();
  await fast.next(({ type }) => type === 'agent.delta');
  await team.rests();
  await note(team, 'end');
  const { seq: last } = await fast.next(isMail('end'));

  slow.socket.resume();
  await slow.next(isMail('end'));
  const all = Array.from({ length: last }, (_, index) => index + 1);
  expect(slow.frames.map(({ seq }) => seq)).toEqual(all);
  expect((await readSse(slowSse, isMail('end'))).map(({ frame }) => frame.seq)).toEqual(all);
});

test('deleting a team ends its streams, and says so', async () => {
  const team = await muster.team();
  const closed = once((await team.watch()).socket, 'close');
  const ended = readSse(await openRequest(streamUrl(team)));
  await team.request('DELETE', '');
  expect((await closed).map(String)).toEqual(['1000', 'The team was deleted.']);
  await ended;
  expect((await team.request('GET', '/stream')).status).toBe(404);
});
