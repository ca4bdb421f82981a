import { PassThrough } from 'node:stream';
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { describeError } from '../../schema/basics/errors.ts';
import { JsonMeter } from '../../schema/basics/json-meter.ts';
import { shellQuote } from '../../schema/basics/shell-quote.ts';
import { tailOf } from '../../schema/basics/text.ts';
import { MCP_LIMITS, type StdioServer } from '../../schema/project/mcp-server.ts';
import { NO_TIMEOUT_MS } from '../../workspace/async/timeout.ts';
import { describeEnd } from '../../workspace/process/command.ts';
import type { ServerFolder } from './server-folder.ts';

const STDERR_CHARS = 20_000;

/**
 * The SDK's own transport starts a plain child process. This one starts the server as Muster starts any command: with
 * an environment made from nothing, in a process group that ends with the worker even if that is killed.
 */
export class StdioTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** How the program ended and what it last complained of, once it has ended by itself. */
  ending: { how: string; stderr: string } | null = null;

  readonly #server: StdioServer;
  readonly #folder: ServerFolder;
  readonly #input = new PassThrough();
  readonly #buffer = new ReadBuffer({ maxBufferSize: MCP_LIMITS.messageBytes });
  readonly #stopper = new AbortController();
  #meter = new JsonMeter();
  #running: Promise<void> | undefined;

  constructor(server: StdioServer, folder: ServerFolder) {
    this.#server = server;
    this.#folder = folder;
  }

  async start(): Promise<void> {
    const { command, args = [], env = {} } = this.#server;
    let stderr = '';
    const onErrorOutput = (text: string): void => {
      stderr = tailOf(stderr + text, STDERR_CHARS);
    };
    this.#running = this.#folder
      .run(`exec -- ${[command, ...args].map(shellQuote).join(' ')}`, {
        env,
        timeoutMs: NO_TIMEOUT_MS,
        signal: this.#stopper.signal,
        limits: { outputChars: Number.POSITIVE_INFINITY },
        onOutput: (text) => this.#receive(text),
        dialogue: { input: this.#input, onErrorOutput },
      })
      .then(describeEnd, describeError)
      .then((how) => {
        if (!this.#stopper.signal.aborted) this.ending = { how, stderr };
        this.onclose?.();
      });
  }

  /** A message over the limit throws, which ends the program. A line that is no message is only reported. */
  #receive(text: string): void {
    this.#measure(text);
    this.#buffer.append(text);
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (message === null) return;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(new Error(describeError(error)));
      }
    }
  }

  #measure(text: string): void {
    for (const [index, piece] of text.split('\n').entries()) {
      if (index > 0) this.#meter = new JsonMeter();
      if (this.#meter.add(piece).values > MCP_LIMITS.messageValues)
        throw new Error(`Its answer is over ${MCP_LIMITS.messageValues} JSON values`);
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.ending || this.#stopper.signal.aborted) throw new Error('The server has ended.');
    this.#input.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    this.#input.end();
    this.#stopper.abort();
    await this.#running;
  }
}
