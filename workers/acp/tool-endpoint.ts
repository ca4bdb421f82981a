import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { CallToolResult, Tool as McpTool } from '@modelcontextprotocol/server';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { Logger } from 'pino';
import { isModestJson } from '../../schema/basics/json-meter.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import type { Preamble, ToolResult } from '../../schema/models/transcript.ts';
import { VERSION } from '../../schema/version.ts';

/** The name by which an agent knows Muster's MCP server. */
export const TOOL_SERVER = 'muster';

export interface ToolAddress {
  url: string;
  token: string;
  /** As `allowedHosts` would name it. */
  host: string;
}

export interface ToolAccess extends ToolAddress {
  revoke(): void;
}

interface Holder {
  tools: Preamble['tools'];
  call(name: string, input: unknown): Promise<ToolResult>;
}

/**
 * Serves the team's tools over MCP to the agents that run on this worker. The server's own endpoint would not do: a call
 * has to commit under the agent's lease and with its files, and the sandbox would have to let the agent reach the API.
 */
export class ToolEndpoint {
  readonly #log: Logger;
  /** By the hash of the token. */
  readonly #holders = new Map<string, Holder>();
  #listening: Promise<Server> | undefined;

  constructor(log: Logger) {
    this.#log = log;
  }

  /** A token for one process of one agent. It is stored nowhere. */
  async admit(holder: Holder): Promise<ToolAccess> {
    this.#listening ??= this.#listen();
    const host = `127.0.0.1:${((await this.#listening).address() as AddressInfo).port}`;
    const token = `muster_${randomBytes(32).toString('base64url')}`;
    const key = hash('sha256', `Bearer ${token}`);
    this.#holders.set(key, holder);
    return { url: `http://${host}/mcp`, host, token, revoke: () => void this.#holders.delete(key) };
  }

  async #listen(): Promise<Server> {
    const app = new Hono().all('/mcp', bodyLimit({ maxSize: LIMITS.bodyBytes }), async ({ req, text, body }) => {
      const holder = this.#holders.get(hash('sha256', req.header('authorization') ?? ''));
      if (!holder) return text('The token is not valid.', 401);
      // This is how the protocol says that there is no session to listen to, or to end.
      if (req.method !== 'POST') return body(null, 405, { allow: 'POST' });
      if (!isModestJson(await req.raw.clone().text())) return text('The request is too large.', 413);
      return this.#answer(holder, req.raw);
    });
    const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return server;
  }

  async #answer({ tools, call }: Holder, request: Request): Promise<Response> {
    const { createMcpHandler, Server } = await import('@modelcontextprotocol/server');
    const makeServer = (): InstanceType<typeof Server> => {
      const server = new Server({ name: TOOL_SERVER, version: VERSION }, { capabilities: { tools: {} } });
      server.setRequestHandler('tools/list', () => ({ tools: tools.map(declare) }));
      server.setRequestHandler('tools/call', async ({ params }) =>
        present(await call(params.name, params.arguments ?? {})),
      );
      return server;
    };
    const onerror = (err: Error): void => this.#log.debug({ err }, "an agent's MCP request was refused");
    return createMcpHandler(makeServer, { maxSubscriptions: 0, onerror }).fetch(request);
  }

  async close(): Promise<void> {
    (await this.#listening)?.close().closeAllConnections();
  }
}

/** Claude Code would otherwise spend a request on searching for them, and might take its own Agent for the team's. */
const MAIN_TOOLS = ['Agent', 'SendMessage', 'TaskCreate', 'TaskList', 'TaskUpdate', 'ReportFindings'];

const declare = ({ name, description, input_schema }: Preamble['tools'][number]): McpTool => ({
  name,
  description,
  inputSchema: input_schema as McpTool['inputSchema'],
  ...(MAIN_TOOLS.includes(name) && { _meta: { 'anthropic/alwaysLoad': true } }),
});

function present({ text, image, isError = false }: ToolResult): CallToolResult {
  const images = image ? [{ type: 'image' as const, data: image.base64, mimeType: image.mediaType }] : [];
  return { content: [{ type: 'text', text }, ...images], isError };
}
