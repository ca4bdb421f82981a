import { findMcpTool, loadableMcpTools } from '../../mcp/tools.ts';
import type { AgentRun } from '../../run/agent-run.ts';
import { findTool } from '../../tools/index.ts';
import type { LoadableTools, Tool } from '../../tools/tool.ts';

/** The tools that an agent may use although its requests do not declare them. */
export async function loadableTools(run: AgentRun): Promise<LoadableTools> {
  const declared = run.conversation.preamble.tools.map(({ name }) => name);
  return { tools: [...ownOnDemand(run), ...(await loadableMcpTools(run))], declared };
}

function ownOnDemand({ conversation }: AgentRun): Tool[] {
  return (conversation.preamble.onDemand ?? []).flatMap((name) => findTool(name) ?? []);
}

/** The tool that a call names, if the agent has it. An on-demand tool need not have been loaded. */
export async function toolOfAgent(run: AgentRun, name: string): Promise<Tool | undefined> {
  const tool = findTool(name);
  if (run.conversation.preamble.tools.some((declared) => declared.name === tool?.name)) return tool;
  return ownOnDemand(run).find((loadable) => loadable.name === name) ?? findMcpTool(run, name);
}
