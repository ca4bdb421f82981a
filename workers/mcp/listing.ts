import { listSome } from '../../schema/basics/text.ts';
import type { Preamble } from '../../schema/models/transcript.ts';
import { MCP_LIMITS } from '../../schema/project/mcp-server.ts';
import { markShown, tell } from '../../store/conversation/news.ts';
import type { Tool } from '../tools/tool.ts';
import { serversOf } from './config.ts';
import { type McpContext, usableTools } from './tools.ts';

const markOf = ({ name }: { name: string }): string => `mcp:${name}`;

/** Tells an agent, once in a conversation, which servers there are. Their tools stay out until it searches. */
export async function listMcpServers(mcp: McpContext, preamble: Preamble): Promise<void> {
  const { run } = mcp;
  const fresh = serversOf(run.team).filter((config) => !run.agent.shown.includes(markOf(config)));
  if (fresh.length === 0 || !preamble.tools.some(({ name }) => name === 'ToolSearch')) return;
  const lines = await Promise.all(
    fresh.map(async (config) =>
      lineOf(`mcp__${config.name}__`, await usableTools(mcp, config), MCP_LIMITS.listingChars / fresh.length),
    ),
  );
  const servers = lines.filter((line) => line !== null).join('\n');
  await run.commit(({ tx, agent }) => {
    markShown(tx, agent, ...fresh.map(markOf));
    if (servers !== '') tell(tx, agent, { kind: 'mcp-servers', servers });
  });
}

function lineOf(prefix: string, tools: Tool[] | null, chars: number): string | null {
  if (tools === null) return `- ${prefix}: not available at the moment`;
  if (tools.length === 0) return null;
  const names = tools.map(({ name }) => name.slice(prefix.length));
  let used = 0;
  const fitting = names.filter((name) => {
    used += name.length + 2;
    return used <= chars;
  });
  return `- ${prefix}: ${listSome(names, Math.max(1, fitting.length))}`;
}
