// The only stand-in in the tests: a Messages API on loopback, strict about requests, that answers from scripts.
//
// Each team has scripts by agent name; a name that ends in `*` matches by prefix. A script is a list with one reply
// for each step (the last one repeats), or a function of the request. A step is the number of replies so far, so a
// request that is repeated gets the same reply. A reply, or a promise of one, or a function that gives one, is:
//   'text'                                         ends the turn
//   [call(...), ...]                               calls tools
//   { text, calls, stopReason, usage }             any of these, spelled out
//   { ..., blocks }                                whole content blocks, which come before the text
//   { ..., pieces }                                text from an async iterable, sent as it comes
//   { ..., cutInput: true }                        the last call's JSON breaks off
//   { ..., breakOff: 'eof' | 'socket' | 'error' }  the stream ends before the message does
//   { status, type, message, code, headers }       an HTTP error; `body` replaces its JSON
//
// A request that is no agent's step (the start-up check, the web tools) is answered by `aside`, and kept in `asides`.
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { blocksOf, joinTurns, readPrompt, requestProblems, sign } from './api-rules.ts';
import { PromptCache } from './prompt-cache.ts';

export const MODEL_KEY = 'test-model-key';

export const call = (name, input = {}) => ({ type: 'tool_use', name, input });
export const write = (file_path, content) => call('Write', { file_path, content });
export const bash = (command, rest = {}) => call('Bash', { command, ...rest });
export const setTask = (taskId, status, rest = {}) => call('TaskUpdate', { taskId: String(taskId), status, ...rest });
export const mail = (to, message) => call('SendMessage', { to, message });
export const spawn = (fields = {}) => call('Agent', { description: 'A helper', prompt: 'Do your part.', ...fields });

/** A reply that never comes. */
export const never = () => new Promise(() => undefined);

/** Holds a script at a step: `gate.hold(reply)` is the reply, `gate.reached` resolves when it is asked for. */
export function gate() {
  const opening = new EventEmitter().setMaxListeners(0);
  const [reached, opened] = [once(opening, 'reached'), once(opening, 'open')];
  return {
    reached,
    open: () => opening.emit('open'),
    hold: (reply) => async (request) => {
      opening.emit('reached');
      await opened;
      return typeof reply === 'function' ? reply(request) : reply;
    },
  };
}

const textOf = (blocks) =>
  blocks
    .map((block) => (block.type === 'tool_result' ? textOf(blocksOf(block.content)) : (block.text ?? '')))
    .join('\n');

/** A request as scripts and assertions see it. */
function describeRequest(body) {
  const turns = joinTurns(body.messages);
  const [, agent, team] = /You are ([\w-]+), in team ([\w-]+)\./.exec(textOf(turns[0].content)) ?? [];
  const last = turns.at(-1).content;
  return {
    team,
    agent,
    body,
    step: turns.filter(({ role }) => role === 'assistant').length,
    /** The results of the previous step's calls. */
    results: last
      .filter(({ type }) => type === 'tool_result')
      .map((block) => ({ text: textOf([block]), isError: block.is_error === true, block })),
    /** The text of the last turn, and of all user turns. */
    latest: textOf(last),
    heard: textOf(turns.filter(({ role }) => role === 'user').flatMap(({ content }) => content)),
  };
}

export class ScriptedModel extends EventEmitter {
  /** Every accepted request of an agent. Once it is answered, it has the `usage` that was reported. */
  requests = [];
  asides = [];
  aside = () => 'ok';
  /** Requests that were refused for being longer than a simulated window. */
  overflows = [];
  /** Refused requests and broken scripts. A test fails if there are any. */
  faults = [];
  url = '';
  #scripts = new Map();
  #simulations = new Map();
  #attempts = new Map();
  #paused = new Set();
  #server = createServer({ keepAliveTimeout: 120_000 }, (request, response) =>
    this.#answer(request, response).catch((error) => {
      if (request.complete) this.faults.push(error.stack);
      refuse(response, { status: 400, type: 'invalid_request_error', message: error.message });
    }),
  );

  async start() {
    await once(this.setMaxListeners(0).#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  reset() {
    Object.assign(this, { requests: [], asides: [], aside: () => 'ok', overflows: [], faults: [] });
    for (const known of [this.#scripts, this.#simulations, this.#attempts, this.#paused]) known.clear();
  }

  close() {
    this.#server.close().closeAllConnections();
  }

  /** The team `*` stands for every team that has no scripts of its own. */
  script(team, scripts) {
    this.#scripts.set(team, scripts);
  }

  /**
   * Counts the team's tokens, keeps a prompt cache for it (which is returned), refuses a prompt of more than `window`
   * tokens, and reports no more output than `max_tokens`. The team `*` stands for every other team.
   */
  simulate(team, { window = Number.POSITIVE_INFINITY } = {}) {
    const cache = new PromptCache();
    this.#simulations.set(team, { window, cache });
    return cache;
  }

  /** The first request, past or future, that matches. */
  async request(matches) {
    while (!this.requests.some(matches)) await once(this, 'request');
    return this.requests.find(matches);
  }

  async #answer(incoming, response) {
    if (incoming.method !== 'POST' || incoming.url !== '/v1/messages')
      throw new Error(`unexpected ${incoming.method} ${incoming.url}`);
    if (incoming.headers.authorization !== `Bearer ${MODEL_KEY}`) {
      return refuse(response, { status: 401, type: 'authentication_error', message: 'invalid key' });
    }
    const dropped = new Promise((resolve) => response.on('close', resolve));
    const body = await json(incoming);
    const request = describeRequest(body);
    const speaker = `${request.team}/${request.agent}`;
    const prompt = readPrompt(body);
    const [problem] = requestProblems(body, { prompt, mayEndWithAssistant: this.#paused.has(speaker) });
    if (problem) throw new Error(`${speaker}: ${problem}`);

    const simulation = request.team && (this.#simulations.get(request.team) ?? this.#simulations.get('*'));
    const reading = simulation?.cache.read(body, prompt);
    if (reading && reading.tokens > simulation.window) {
      this.overflows.push(request);
      const message = `prompt is too long: ${reading.tokens} tokens > ${simulation.window} maximum`;
      return refuse(response, { status: 400, type: 'invalid_request_error', message });
    }

    const attempt = (this.#attempts.get(`${speaker}/${request.step}`) ?? 0) + 1;
    this.#attempts.set(`${speaker}/${request.step}`, attempt);
    // `closed` resolves when the reply has been sent, or Muster has hung up.
    (request.team ? this.requests : this.asides).push(
      Object.assign(request, { attempt, headers: incoming.headers, closed: dropped }),
    );
    this.emit(request.team ? 'request' : 'aside');

    const reply = await settle(request.team ? this.#scriptFor(request) : this.aside, request);
    if (reply.status) return refuse(response, reply);
    if (reply.stopReason === 'pause_turn') this.#paused.add(speaker);
    else this.#paused.delete(speaker);
    request.usage = usageOf(reply, reading, body);
    reading?.begin();
    return stream(response, body, { ...reply, usage: request.usage, signature: sign(prompt) });
  }

  #scriptFor({ team, agent, step }) {
    const scripts = this.#scripts.get(team) ?? this.#scripts.get('*') ?? {};
    const name =
      agent in scripts
        ? agent
        : Object.keys(scripts).find((key) => key.endsWith('*') && agent.startsWith(key.slice(0, -1)));
    if (name === undefined) throw new Error(`no script for ${team}/${agent}`);
    return Array.isArray(scripts[name]) ? scripts[name][Math.min(step, scripts[name].length - 1)] : scripts[name];
  }
}

/** A scripted reply, spelled out. */
export async function settle(scripted, request) {
  let reply = scripted;
  while (typeof reply === 'function' || reply instanceof Promise)
    reply = await (typeof reply === 'function' ? reply(request) : reply);
  return typeof reply === 'string' ? { text: reply } : Array.isArray(reply) ? { calls: reply } : reply;
}

function usageOf({ text, calls, blocks, usage }, reading, body) {
  const uncached = { input_tokens: 100, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };
  if (!reading) return { ...uncached, output_tokens: 10, ...usage };
  const output = usage?.output_tokens ?? Math.ceil(Buffer.byteLength(JSON.stringify({ text, calls, blocks })) / 4);
  return { ...reading.usage, ...usage, output_tokens: Math.min(output, body.max_tokens) };
}

export function refuse(response, { status, type = 'api_error', message = 'A scripted failure', code, headers, body }) {
  if (response.headersSent) return response.destroy();
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(
    body ?? JSON.stringify({ type: 'error', error: { type, message, details: code && { error_code: code } } }),
  );
}

/** Splits in the middle, wherever that falls, as the real stream does. */
export const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];

/** A block as its start and its deltas. */
export function inPieces(block, isCut) {
  if (block.type === 'text') {
    const citations = (block.citations ?? []).map((citation) => ({ type: 'citations_delta', citation }));
    return [
      { type: 'text', text: '' },
      [...citations, ...halves(block.text).map((text) => ({ type: 'text_delta', text }))],
    ];
  }
  if (!('input' in block)) return [block, []];
  const input = JSON.stringify(block.input).slice(0, isCut ? -1 : undefined);
  return [{ ...block, input: {} }, halves(input).map((partial_json) => ({ type: 'input_json_delta', partial_json }))];
}

export async function stream(response, body, reply) {
  const { text, calls = [], blocks = [], stopReason, stopDetails = null, usage, signature, cutInput, breakOff } = reply;
  const send = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  let index = 0;
  const block = (start, deltas) => {
    send('content_block_start', { index, content_block: start });
    for (const delta of deltas) send('content_block_delta', { index, delta });
    send('content_block_stop', { index: index++ });
  };

  const { output_tokens, server_tool_use, ...input } = usage;
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('message_start', {
    message: {
      id: `msg_${randomUUID()}`,
      type: 'message',
      role: 'assistant',
      model: body.model,
      content: [],
      stop_reason: null,
      usage: { ...input, output_tokens: 1 },
    },
  });
  send('ping');
  block({ type: 'thinking', thinking: '', signature: '' }, [{ type: 'signature_delta', signature }]);
  for (const one of blocks) block(...inPieces(one));
  if (reply.pieces) {
    send('content_block_start', { index, content_block: { type: 'text', text: '' } });
    for await (const piece of reply.pieces)
      send('content_block_delta', { index, delta: { type: 'text_delta', text: piece } });
    send('content_block_stop', { index: index++ });
  }
  if (text !== undefined) block(...inPieces({ type: 'text', text }));
  for (const one of calls) {
    const whole = { type: 'tool_use', id: `toolu_${randomUUID()}`, name: one.name, input: one.input };
    block(...inPieces(whole, cutInput && one === calls.at(-1)));
  }

  if (breakOff === 'socket') return response.write('', () => response.destroy());
  if (breakOff === 'error') send('error', { error: { type: 'overloaded_error', message: 'Overloaded' } });
  if (!breakOff) {
    const stop_reason = stopReason ?? (calls.length > 0 ? 'tool_use' : 'end_turn');
    send('message_delta', {
      delta: { stop_reason, stop_details: stopDetails },
      usage: { output_tokens, server_tool_use },
    });
    send('message_stop');
  }
  response.end();
}
