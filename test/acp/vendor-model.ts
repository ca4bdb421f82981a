// The Messages and Responses APIs on loopback, for real agents. It is lenient, since their requests are not Muster's work.
//
// A script is a list of the replies of model.ts, by step as there. A request with no tools, as for a title, is no step.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { refuse, settle, stream } from '../support/model.ts';

export const VENDOR_KEY = 'test-vendor-key-0123456789';
/** Of each reply that does not say. */
export const USAGE = { input_tokens: 1_000, cache_read_input_tokens: 2_000, output_tokens: 100 };

/** All the text in a message, an item or a list of them. */
function textOf(value) {
  if (Array.isArray(value)) return value.map(textOf).join('\n');
  return typeof value === 'string' ? value : textOf(value.text ?? value.content ?? value.output ?? '');
}

const isReply = ({ role, type }) => role === 'assistant' || type?.endsWith('_call');

function streamResponse(response, _body, { text, calls = [], usage }) {
  const send = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  const id = `resp_${randomUUID()}`;
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('response.created', { response: { id } });
  if (text) {
    const item = { id: `msg_${randomUUID()}`, type: 'message', role: 'assistant', content: [] };
    send('response.output_item.added', { item });
    send('response.output_text.delta', { item_id: item.id, delta: text });
    send('response.output_item.done', { item: { ...item, content: [{ type: 'output_text', text }] } });
  }
  for (const { name, namespace, input } of calls) {
    const fields =
      typeof input === 'string'
        ? { type: 'custom_tool_call', input }
        : { type: 'function_call', arguments: JSON.stringify(input) };
    send('response.output_item.done', { item: { call_id: `call_${randomUUID()}`, name, namespace, ...fields } });
  }
  const { output_tokens, cache_read_input_tokens: cached_tokens } = usage;
  const input_tokens = usage.input_tokens + cached_tokens;
  const counts = { input_tokens, input_tokens_details: { cached_tokens }, output_tokens };
  send('response.completed', { response: { id, usage: { ...counts, total_tokens: input_tokens + output_tokens } } });
  response.end();
}

const ROUTES = { 'POST /v1/messages': stream, 'POST /v1/responses': streamResponse };

export class VendorModel {
  /** By team: its steps so far, with `heard`, all that it was told, and `latest`, the part since its last reply. */
  requests = {};
  faults = [];
  url = '';
  #scripts = {};
  #server = createServer((request, response) =>
    this.#answer(request, response).catch((error) => {
      if (request.complete) this.faults.push(error.stack);
      refuse(response, { status: 400, message: error.message });
    }),
  );

  async start() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  close() {
    this.#server.close().closeAllConnections();
  }

  /** Returns the team's requests, which grow as they come. */
  script(team, replies) {
    this.#scripts[team] = replies;
    this.requests[team] = [];
    return this.requests[team];
  }

  async #answer(incoming, response) {
    const { method, url, headers } = incoming;
    const send = ROUTES[`${method} ${url.split('?')[0]}`];
    if (!send) return refuse(response, { status: 404 });
    if (headers['x-api-key'] !== VENDOR_KEY && headers.authorization !== `Bearer ${VENDOR_KEY}`)
      throw new Error(`${url} was asked without the key`);
    const body = await json(incoming);
    const usage = { input_tokens: 0, cache_read_input_tokens: 0, output_tokens: 0 };
    const items = body.messages ?? body.input;
    const tools = body.tools ?? items.flatMap((item) => item.tools ?? []);
    if (tools.length === 0 || body.text?.format)
      return send(response, body, { text: 'A title', usage, signature: 'unchecked' });

    const heard = textOf(items.filter((item) => !isReply(item)));
    const step = items.filter((item, place) => isReply(item) && !isReply(items[place - 1])).length;
    const request = { body, tools, step, heard, latest: textOf(items.slice(items.findLastIndex(isReply) + 1)) };
    const [, team] = /You are [\w-]+, in team ([\w-]+)\./.exec(heard) ?? [];
    const script = this.#scripts[team ?? '*'];
    this.requests[team ?? '*'].push(request);
    const reply = await settle(script[Math.min(step, script.length - 1)], request);
    if (reply.status) return refuse(response, reply);
    return send(response, body, { usage: USAGE, signature: 'unchecked', ...reply });
  }
}
