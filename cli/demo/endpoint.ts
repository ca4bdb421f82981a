import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Turn } from '../../schema/transcript.ts';
import { replyOf, type ScriptedReply } from './script.ts';

/** A Messages API on loopback that plays the demo's script. It uses no tokens, and reports none. */
export async function startScriptedModel(): Promise<{ url: string; close(): void }> {
  const server = createServer((request, response) => {
    json(request)
      .then((body) => {
        const { messages } = body as { messages: Turn[] };
        const heard = JSON.stringify(messages.filter(({ role }) => role === 'user'));
        const step = messages.filter(({ role }) => role === 'assistant').length;
        stream(response, replyOf(/You are ([\w-]+), in team/.exec(heard)?.[1] ?? '', step, heard));
      })
      .catch((error: Error) => response.destroy(error));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

function stream(response: ServerResponse, reply: ScriptedReply): void {
  const emit = (event: { type: string } & Record<string, unknown>): boolean =>
    response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  const isText = typeof reply === 'string';
  const blocks = isText
    ? [{ type: 'text', text: reply }]
    : reply.map((call) => ({ type: 'tool_use', id: `toolu_${randomUUID()}`, ...call }));
  response.setHeader('content-type', 'text/event-stream');
  emit({
    type: 'message_start',
    message: { role: 'assistant', content: [], usage: { input_tokens: 0, output_tokens: 0 } },
  });
  for (const [index, content_block] of blocks.entries()) {
    emit({ type: 'content_block_start', index, content_block });
    emit({ type: 'content_block_stop', index });
  }
  emit({
    type: 'message_delta',
    delta: { stop_reason: isText ? 'end_turn' : 'tool_use' },
    usage: { output_tokens: 0 },
  });
  emit({ type: 'message_stop' });
  response.end();
}
