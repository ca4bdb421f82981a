import type { Preamble } from '../../../schema/models/transcript.ts';
import { findMcpTool, loadableMcpTools } from '../../mcp/tools.ts';
import { findTool } from '../../tools/index.ts';
import type { LoadableTools, Tool } from '../../tools/tool.ts';
import type { NativeAgent } from './native-agent.ts';

type ToolSources = Pick<NativeAgent, 'conversation' | 'mcp'>;

/** The tools that an agent may use although its requests do not declare them. */
export async function loadableTools({ conversation: { preamble }, mcp }: ToolSources): Promise<LoadableTools> {
  const declared = preamble.tools.map(({ name }) => name);
  return { tools: [...ownOnDemand(preamble), ...(await loadableMcpTools(mcp))], declared };
}

const ownOnDemand = ({ onDemand = [] }: Preamble): Tool[] => onDemand.flatMap((name) => findTool(name) ?? []);

/** The tool that a call names, if the agent has it. An on-demand tool need not have been loaded. */
export async function toolOfAgent(
  { conversation: { preamble }, mcp }: ToolSources,
  name: string,
): Promise<Tool | undefined> {
  const tool = findTool(name);
  if (preamble.tools.some((declared) => declared.name === tool?.name)) return tool;
  return ownOnDemand(preamble).find((loadable) => loadable.name === name) ?? findMcpTool(mcp, name);
}
