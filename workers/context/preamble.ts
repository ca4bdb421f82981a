import { customSystemPrompt, systemPrompt } from '../../prompts/index.ts';
import type { AgentRole } from '../../schema/agent.ts';
import { type AgentProfile, canWrite, MEMBER_TOOLS } from '../../schema/agent-file.ts';
import { findBuiltInType, LEAD_TYPE } from '../../schema/agent-types.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import type { Preamble } from '../../schema/transcript.ts';
import { readAgentFile } from '../../store/agent-types/lookup.ts';
import type { Database } from '../../store/store.ts';
import { TOOLS } from '../tools/index.ts';

/** What a new conversation begins with. Running ones keep the one that they began with. */
export async function firstPreamble(db: Database, { type, fileId, role }: AgentRow): Promise<Preamble> {
  if (fileId === null) return preambleFor(type);
  const { profile, prompt } = await readAgentFile(db, fileId);
  return {
    system: customSystemPrompt(prompt),
    tools: declarationsOf([...profile.tools, ...toolsOfRole(role, profile)]),
  };
}

export function preambleFor(builtInName: string): Preamble {
  const type = builtInName === LEAD_TYPE.name ? LEAD_TYPE : findBuiltInType(builtInName);
  if (!type) throw new Error(`This version of Muster has no built-in agent type ${builtInName}`);
  return { system: systemPrompt(type.name), tools: declarationsOf(type.tools) };
}

/** What an agent needs for its part in the team. One that only reads has no plan, and its answer ends its task. */
function toolsOfRole(role: AgentRole, profile: AgentProfile): string[] {
  if (role === 'subagent') return [];
  if (role === 'lead') return canWrite(profile) ? ['ExitPlanMode'] : [];
  return canWrite(profile) ? MEMBER_TOOLS : ['SendMessage'];
}

function declarationsOf(names: string[]): Preamble['tools'] {
  return TOOLS.filter((tool) => names.includes(tool.name)).map((tool) => tool.declaration);
}
