// An Anthropic-style API on loopback with the known deviations of Ollama, llama.cpp, vLLM, DeepSeek and OpenRouter,
// all at once. It plays the replies of model.ts, and:
//   { ..., thinking }   the pieces of its thought
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { blocksOf, innerBlocks, requestProblems } from './api-rules.ts';
import { inPieces, MODEL_KEY, refuse, settle } from './model.ts';

const KNOWN_BLOCKS = ['text', 'image', 'tool_use', 'tool_result', 'thinking'];

function* problems(body, headers) {
  if (headers['anthropic-version'] !== '2023-06-01' || headers['anthropic-beta']) yield 'unknown version or beta';
  if (body.output_config || JSON.stringify(body).includes('"cache_control"')) yield 'effort and caching are unknown';
  for (const tool of body.tools ?? [])
    if (Object.keys(tool).join() !== 'name,description,input_schema') yield `${tool.name} is no ordinary tool`;
  const blocks = body.messages.flatMap(({ content }) => blocksOf(content)).flatMap((one) => [one, ...innerBlocks(one)]);
  for (const { type, citations, signature } of blocks)
    if (!KNOWN_BLOCKS.includes(type) || citations || signature) yield `cannot read this ${type}`;
  const ids = blocks.filter(({ type }) => type === 'tool_use').map(({ id }) => id);
  if (new Set(ids).size < ids.length) yield 'ids must be unique';
  for (const problem of requestProblems(body, {})) if (!problem.includes('`signature`')) yield problem;
}

export class CompatibleModel {
  requests = [];
  faults = [];
  /** Answers every request. */
  answer = () => 'ok';
  url = '';
  #server = createServer((request, response) =>
    this.#serve(request, response).catch((error) => {
      if (request.complete) this.faults.push(error.stack);
      refuse(response, { status: 422, message: error.message });
    }),
  );

  async start() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  close() {
    this.#server.close().closeAllConnections();
  }

  async #serve(incoming, response) {
    const { method, url, headers } = incoming;
    if (`${method} ${url}` !== 'POST /v1/messages') throw new Error(`unexpected ${method} ${url}`);
    if (headers['x-api-key'] !== MODEL_KEY || headers.authorization !== `Bearer ${MODEL_KEY}`)
      return refuse(response, { status: 401, type: 'authentication_error' });
    const body = await json(incoming);
    const [problem] = problems(body, headers);
    if (problem) throw new Error(problem);
    const request = { body, headers };
    this.requests.push(request);
    const reply = await settle(this.answer, request);
    return reply.status ? refuse(response, reply) : stream(response, reply);
  }
}

function stream(
  response,
  { text, calls = [], thinking = ['Hm.'], stopReason = 'end_turn', usage, cutInput, breakOff },
) {
  const send = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  const blocks = [
    [{ type: 'thinking', thinking: '' }, thinking.map((part) => ({ type: 'thinking_delta', thinking: part }))],
    ...(text ? [inPieces({ type: 'text', text })] : []),
    ...calls.map((one, at) => inPieces({ ...one, id: `call_${at}` }, cutInput && one === calls.at(-1))),
  ];
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('message_start', { message: { role: 'assistant', content: [], usage: { input_tokens: 0, output_tokens: 0 } } });
  for (const [index, [content_block, deltas]] of blocks.entries()) {
    send('content_block_start', { index, content_block });
    for (const delta of deltas) send('content_block_delta', { index, delta });
    send('content_block_stop', { index });
  }
  if (breakOff === 'socket') return response.write('', () => response.destroy());
  if (breakOff === 'error') send('error', { error: { type: 'overloaded_error', message: 'Overloaded' } });
  if (breakOff) return response.end();
  send('message_delta', {
    delta: { stop_reason: stopReason },
    usage: { input_tokens: 100, output_tokens: 10, ...usage },
  });
  send('message_stop');
  // And it never hangs up.
  response.write(': keep-alive\n\nevent: data\ndata: [DONE]\n\n');
}
