import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Turn } from '../../schema/models/transcript.ts';
import { replyOf, type ScriptedReply } from './script.ts';

interface Request {
  messages: Turn[];
}

/** `lifelike` takes a model's time over each reply, and reports the tokens that one might have used. */
export type Pace = 'instant' | 'lifelike';

const PAUSE_MS = { beforeReply: 1_500, betweenWords: 70, beforeCall: 600 };
const CHARS_PER_TOKEN = 4;

/** A Messages API on loopback that plays the demo's script. */
export async function startScriptedModel(pace: Pace): Promise<{ url: string; close(): void }> {
  const server = createServer((request, response) => {
    json(request)
      .then((body) => answer(response, body as Request, pace))
      .catch((error: Error) => response.destroy(error));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

/** As if the cache held all that came before the previous reply. */
function estimateUsage(request: Request, reply: ScriptedReply): Record<string, number> {
  const tokensOf = (value: unknown): number => Math.ceil(JSON.stringify(value).length / CHARS_PER_TOKEN);
  const previous = request.messages.findLastIndex(({ role }) => role === 'assistant');
  const fresh = tokensOf(previous < 0 ? request : request.messages.slice(previous));
  return {
    cache_read_input_tokens: tokensOf(request) - fresh,
    cache_creation_input_tokens: fresh,
    output_tokens: tokensOf(reply),
  };
}

async function answer(response: ServerResponse, request: Request, pace: Pace): Promise<void> {
  const heard = JSON.stringify(request.messages.filter(({ role }) => role === 'user'));
  const [, agent = '', team = ''] = /You are ([\w-]+), in team ([\w-]+)/.exec(heard) ?? [];
  const reply = replyOf({
    team,
    agent,
    heard,
    step: request.messages.filter(({ role }) => role === 'assistant').length,
  });
  const [text, ...calls] = reply;
  const isLifelike = pace === 'lifelike';
  const pause = (ms: number): Promise<void> | null => (isLifelike ? sleep(ms, undefined, { ref: false }) : null);
  const emit = (event: { type: string } & Record<string, unknown>): boolean =>
    response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);

  const usage = { input_tokens: 0, output_tokens: 0, ...(isLifelike && estimateUsage(request, reply)) };
  response.setHeader('content-type', 'text/event-stream');
  emit({ type: 'message_start', message: { role: 'assistant', content: [], usage } });
  await pause(PAUSE_MS.beforeReply);
  emit({ type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } });
  for (const word of text.split(/(?= )/)) {
    emit({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: word } });
    await pause(PAUSE_MS.betweenWords);
  }
  emit({ type: 'content_block_stop', index: 0 });
  for (const [position, call] of calls.entries()) {
    await pause(PAUSE_MS.beforeCall);
    const content_block = { type: 'tool_use', id: `toolu_${randomUUID()}`, ...call };
    emit({ type: 'content_block_start', index: position + 1, content_block });
    emit({ type: 'content_block_stop', index: position + 1 });
  }
  emit({ type: 'message_delta', delta: { stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn' }, usage });
  emit({ type: 'message_stop' });
  response.end();
}
