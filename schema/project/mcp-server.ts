import { z } from 'zod';
import { Argument, Environment, RequiredArgument } from '../basics/fields.ts';

export const MCP_LIMITS = {
  servers: 50,
  toolsPerServer: 2_000,
  connectMs: 30_000,
  callMs: 300_000,
  /** Of one message from a server. */
  messageBytes: 32 * 1024 * 1024,
  messageValues: 250_000,
  descriptionChars: 4_000,
  schemaChars: 40_000,
  /** The names of tools that an agent is shown before it searches, of all servers together. */
  listingChars: 1_500,
} as const;

const timeout = z.int().min(1).max(86_400_000).optional().describe('For one call, in milliseconds.');

const StdioServer = z.strictObject({
  type: z
    .literal('stdio')
    .optional()
    .describe('A program that the worker starts, and talks to on its standard input and output.'),
  command: RequiredArgument.describe('The program.'),
  args: z.array(Argument).max(1_000).optional().describe('Its arguments.'),
  env: Environment.optional().describe('Its environment variables.'),
  timeout,
});
export type StdioServer = z.infer<typeof StdioServer>;

const HttpServer = z.strictObject({
  type: z.enum(['http', 'streamable-http']).describe('Both mean a server that is reached over Streamable HTTP.'),
  url: RequiredArgument.regex(/^(https?:\/\/|\$\{)/i, 'must begin with http:// or https://').describe(
    'The address of its endpoint.',
  ),
  headers: z
    .record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), Argument.regex(/^[\t -~]*$/, 'must be one line of ASCII'))
    .optional()
    .describe('Sent with every request, such as `Authorization`.'),
  timeout,
});
export type HttpServer = z.infer<typeof HttpServer>;

export const McpServer = z.discriminatedUnion('type', [StdioServer, HttpServer], {
  error: 'must be a server whose type is "stdio" or "http"',
});
export type McpServer = z.infer<typeof McpServer>;

/** A server's name as tools and rules spell it. Two underscores in a row would read as the end of it. */
export const serverKey = (name: string): string => name.replace(/[^A-Za-z0-9-]+/g, '_').replace(/^_|_$/g, '');

export const ServerName = z
  .string()
  .max(48)
  .refine((name) => serverKey(name) !== '');

export const McpServers = z
  .record(ServerName, McpServer, {
    error: 'must be servers by name, each name of up to 48 characters with a letter or digit',
  })
  .refine((servers) => Object.keys(servers).length <= MCP_LIMITS.servers, `must be at most ${MCP_LIMITS.servers}`)
  .refine(
    (servers) =>
      new Set(Object.keys(servers).map((name) => serverKey(name).toLowerCase())).size === Object.keys(servers).length,
    'must have names that differ in more than case and punctuation',
  );
export type McpServers = z.infer<typeof McpServers>;

export const isMcpName = (toolOrRule: string): boolean => /^mcp__/i.test(toolOrRule);
