import type { AnyMessage } from '@agentclientprotocol/sdk/unstable';
import { JsonMeter } from '../../schema/basics/json-meter.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { firstLine } from '../../schema/basics/text.ts';
import { MCP_LIMITS } from '../../schema/project/mcp-server.ts';
import { Trouble } from './trouble.ts';

/** Splits an agent's output into messages. The SDK's reader would pass over a line that is none, and parse any size. */
export class MessageReader {
  #line = '';
  #meter = new JsonMeter();

  /** Throws a `Trouble` at the first line that is no message. */
  *read(text: string): Generator<AnyMessage> {
    for (const [place, piece] of text.split('\n').entries()) {
      if (place > 0) yield* this.#endLine();
      this.#line += piece;
      const { values, deepest } = this.#meter.add(piece);
      if (
        this.#line.length > MCP_LIMITS.messageBytes ||
        values > MCP_LIMITS.messageValues ||
        deepest > LIMITS.jsonDepth
      )
        throw new Trouble('lasting', 'It sent a message that is too large, or nests too deeply.');
    }
  }

  *#endLine(): Generator<AnyMessage> {
    const line = this.#line.trim();
    this.#line = '';
    this.#meter = new JsonMeter();
    if (line !== '') yield parse(line);
  }
}

function parse(line: string): AnyMessage {
  try {
    const message: AnyMessage | null = JSON.parse(line);
    if (message?.jsonrpc === '2.0') return message;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  throw new Trouble('lasting', `It printed something that is not JSON-RPC: ${firstLine(line, 300)}`);
}
