// A Messages API on loopback that answers from scripts and does as little work as it can.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

export interface Call {
  name: string;
  input: object;
}
export type Reply = string | Call[];

export interface Turn {
  /** The number of replies so far. */
  step: number;
  /** What follows the script's name in the prompt's tag. */
  agent: string;
  arrivedAt: number;
  /** From the end of the agent's previous answer to the last byte of this request. */
  overheadMs: number | null;
}
export type Script = (turn: Turn) => Reply | Promise<Reply>;

export class Endpoint {
  url = '';
  readonly #scripts = new Map<string, Script>();
  readonly #answeredAt = new Map<string, number>();
  readonly #server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk) => chunks.push(chunk));
    // An error in a script ends the benchmark.
    request.on('end', () => this.#answer(performance.now(), Buffer.concat(chunks).toString('latin1'), response));
  });

  async start(): Promise<this> {
    await once(this.#server.listen(0, '127.0.0.1', 4_096), 'listening');
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    return this;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  /** Returns what makes the prompt of an agent that follows `script`. */
  script(script: Script): (agent?: string | number) => string {
    const name = randomUUID().slice(0, 8);
    this.#scripts.set(name, script);
    return (agent = 0) => `Do the work. @@${name}:${agent}@@`;
  }

  async #answer(arrivedAt: number, body: string, response: ServerResponse): Promise<void> {
    const [tag = '', name = '', agent = ''] = /@@(\w+):(\w+)@@/.exec(body) ?? [];
    const script = body.includes('"input_schema"') ? this.#scripts.get(name) : undefined;
    if (!script) return stream(response, 'ok');
    if (body.includes('"is_error":true'))
      throw new Error(`A call failed, so its step measures nothing: ${body.slice(-1_000)}`);
    const previous = this.#answeredAt.get(tag);
    const step = body.split('"role":"assistant"').length - 1;
    stream(response, await script({ step, agent, arrivedAt, overheadMs: previous ? arrivedAt - previous : null }));
    this.#answeredAt.set(tag, performance.now());
  }
}

function stream(response: ServerResponse, reply: Reply): void {
  const usage = { input_tokens: 100, output_tokens: 10 };
  const blocks =
    typeof reply === 'string'
      ? [
          [
            { type: 'text', text: '' },
            { type: 'text_delta', text: reply },
          ],
        ]
      : reply.map(({ name, input }) => [
          { type: 'tool_use', id: `toolu_${randomUUID()}`, name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(input) },
        ]);
  const message = {
    id: `msg_${randomUUID()}`,
    type: 'message',
    role: 'assistant',
    model: 'claude-opus-5-6',
    content: [],
    usage,
  };
  const events = [
    { type: 'message_start', message },
    ...blocks.flatMap(([content_block, delta], index) => [
      { type: 'content_block_start', index, content_block },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason: typeof reply === 'string' ? 'end_turn' : 'tool_use' }, usage },
    { type: 'message_stop' },
  ];
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
}
