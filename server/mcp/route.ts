import { z } from 'zod';
import { invalid } from '../../schema/basics/errors.ts';
import { readJsonBody } from '../http/input.ts';
import { contentOf, documentRoute, PostHeaders, PROBLEM } from '../http/openapi.ts';
import type { App, Services } from '../services.ts';

const JsonRpcMessage = z.object({
  jsonrpc: z.literal('2.0').describe('The version of JSON-RPC.'),
  id: z.union([z.string(), z.int()]).optional().describe('The response repeats it. A notification has none.'),
  method: z
    .string()
    .meta({ examples: ['initialize', 'tools/list', 'tools/call'] })
    .describe('The MCP method.'),
  params: z.record(z.string(), z.unknown()).optional().describe("The method's parameters."),
});

export function mountMcp(app: App, services: Services): void {
  const json = { 'application/json': { schema: { type: 'object' as const } } };
  documentRoute(app, {
    method: 'post',
    path: '/mcp',
    operationId: 'mcp',
    summary: 'The MCP endpoint (Streamable HTTP, without sessions). Each tool needs what its route needs',
    access: 'member',
    request: {
      headers: PostHeaders,
      body: contentOf(JsonRpcMessage, undefined, { jsonrpc: '2.0', id: 1, method: 'tools/list' }),
    },
    responses: {
      200: {
        description: 'A JSON-RPC response',
        content: { ...json, 'text/event-stream': { schema: { type: 'string' } } },
      },
      202: { description: 'A notification was accepted' },
      default: {
        description: 'A problem, or a JSON-RPC error for a request that breaks the protocol',
        content: { ...PROBLEM.content, ...json },
      },
    },
  });
  app.post('/mcp', async ({ req, var: { principal } }) => {
    const message = await readJsonBody(req.raw);
    // One request would count once against the token's limits, and have one idempotency key, for many calls.
    if (Array.isArray(message)) throw invalid('A batch is not supported. Send each message in a request of its own.');
    const { answerMcp } = await import('./protocol.ts');
    return answerMcp({ ...services, principal, request: req.raw }, message);
  });
  // This is how the protocol says that there is no session to listen to, or to end.
  app.on(['GET', 'DELETE'], '/mcp', (context) => context.body(null, 405, { allow: 'POST' }));
}
